"""One pass: make every target match the catalog, and record what happened."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from skilld.engine.inputs import Accept, load_inputs
from skilld.engine.pass_events import file_events, link_events, skill_events
from skilld.engine.recovery import put_back_staged_entries, recover_stored_files
from skilld.engine.store import Store
from skilld.engine.survey import last_readings, take_survey
from skilld.events import Event
from skilld.problems import Problem, SkilldError, in_order
from skilld.reconcile.apply import apply, ledger_before_changes
from skilld.reconcile.contribution import Rewrite
from skilld.reconcile.ledger import Ledger
from skilld.reconcile.plan import Action, Change, Options
from skilld.reconcile.survey import Inputs, Survey
from skilld.system.paths import checkout_around

PASS = "pass"  # the owner of the problems that a pass finds
_MOST_ROUNDS = 4
_DEFAULTS = Options()


class Outcome(NamedTuple):
    """What a pass did, or would do."""

    survey: Survey  # the last survey, taken before the last round of changes
    changes: tuple[Change, ...]
    rewrites: tuple[Rewrite, ...]
    skipped: int  # links that are wanted and were not made
    problems: tuple[Problem, ...]

    def tally(self, action: Action) -> int:
        return sum(change.action is action for change in self.changes)

    @property
    def wanted(self) -> int:
        return sum(map(len, self.survey.layout.links.values()))


@contextmanager
def locked_inputs(store: Store, accept: Accept = Accept.NOTHING) -> Iterator[Inputs]:
    """Take the lock, and yield the inputs as they are once it is held."""
    if not store.last_pass_ns():
        load_inputs(store, accept)  # a bad config must not even create the state folder
    with store.lock():
        yield load_inputs(store, accept)


def preview(inputs: Inputs, store: Store, options: Options = _DEFAULTS) -> Outcome:
    """Return what a pass would do, and change nothing."""
    survey = take_survey(inputs, store, options)
    return Outcome(
        survey=survey,
        changes=survey.plan.changes,
        rewrites=survey.rewrites,
        skipped=survey.plan.blocked_count,
        problems=survey.problems,
    )


def run_pass(inputs: Inputs, store: Store, options: Options = _DEFAULTS) -> Outcome:
    """Make every target match the catalog, and log what changed. The caller holds the lock."""
    began = time.time_ns()
    failures: list[Problem] = []
    with _collecting(failures):
        inputs = recover_stored_files(inputs, store)
    survey = take_survey(inputs, store, options)
    with _collecting(failures):
        store_followed_choices(survey, store)
    rebuilt = store.damaged_files()
    store.record_inputs(inputs.recorded, inputs.config.host)
    if put_back_staged_entries(survey):
        survey = take_survey(inputs, store, options)
    outcome = _make_changes(survey, store, options, failures)
    _log_changes(outcome, rebuilt, store, began, failures)
    return _report_problems(outcome, store, failures)


def store_followed_choices(survey: Survey, store: Store) -> None:
    """Store the choices that have followed a renamed or moved skill. The caller holds the lock."""
    if survey.trail is not None:
        from skilld.engine.following import store_choices

        store_choices(survey, survey.trail, store)


@contextmanager
def _collecting(failures: list[Problem]) -> Iterator[None]:
    """Note a failure and go on. Bookkeeping that fails must not hide the links that were changed."""
    try:
        yield
    except SkilldError as failure:
        failures.append(failure.problem)


def _make_changes(survey: Survey, store: Store, options: Options, failures: list[Problem]) -> Outcome:
    """Apply the plan. Plan and apply again while somebody else interferes, or one change leads to another."""
    rewritten = _write_generated(survey, failures)
    changed: list[Change] = []
    for round_number in range(1, _MOST_ROUNDS + 1):
        ledger_before = store.ledger.load()
        if survey.plan.changes:
            store.ledger.save(ledger_before_changes(survey.plan))
        applied = apply(survey.plan, survey.contribution.rewrites)
        changed += applied.done
        rewritten += applied.rewritten
        try:
            store.ledger.save(applied.ledger)
        except SkilldError as failure:
            failures.append(failure.problem)
            break
        # A file that was rewritten can change which links are wanted.
        has_effects = applied.rewritten or (
            survey.plan.needs_another_plan and (applied.done or applied.ledger != ledger_before)
        )
        if round_number == _MOST_ROUNDS or not (applied.raced or has_effects):
            break
        survey = take_survey(survey.inputs, store, options)
    failures += hide_links_from_git(survey, applied.ledger)
    planned = sum(1 for change in survey.plan.changes if change.new)
    made = sum(1 for change in applied.done if change.new)
    return Outcome(
        survey=survey,
        changes=tuple(changed),
        rewrites=tuple(rewritten),
        skipped=survey.plan.blocked_count + planned - made,
        problems=(*survey.problems, *survey.with_dismissals(applied.problems)),
    )


def _write_generated(survey: Survey, failures: list[Problem]) -> list[Rewrite]:
    if not survey.generated:
        return []
    from skilld.reconcile.generated import write_generated

    written, problems = write_generated(survey.generated)
    failures += problems
    return written


def hide_links_from_git(survey: Survey, ledger: Ledger) -> list[Problem]:
    """Keep skilld's links and generated files out of `git status`, in every checkout that has some."""
    entries = dict(survey.contribution.hidden)
    for real in survey.routes.folders:
        if checkout_around(real):
            entries[real] = (*entries.get(real, ()), *ledger.links.get(real, ()))
    if not entries:
        return []
    from skilld.git.excludes import hide_from_git

    other_homes = survey.inputs.other_homes
    return list(
        hide_from_git(entries, survey.contribution.one_off, lambda file: bool(other_homes.containing(file)))
    )


def _log_changes(
    outcome: Outcome, rebuilt: list[str], store: Store, began: int, failures: list[Problem]
) -> None:
    """Remember the skills for the next pass, and log what has changed since the last."""
    events = [Event("state.rebuilt", {"path": path}, "warning") for path in rebuilt]
    before, after = last_readings(store), outcome.survey.readings
    with _collecting(failures):
        store.installed.save(outcome.survey.lock.installed)
    with _collecting(failures):
        store.hashes.save(outcome.survey.copies.hashes)
    with _collecting(failures):
        # First, as a lost skill is in the old readings only.
        store.losses.save((*outcome.survey.losses, *outcome.survey.deletions))
        store.readings.save(after)
        # Only once they are remembered, as otherwise every pass would log the same skills again.
        events += skill_events(before, after, first_pass=not store.last_pass_ns())
        store.mark_pass(began)
    with _collecting(failures):
        store.log.append([*events, *link_events(outcome.changes), *file_events(outcome.rewrites)])


def _report_problems(outcome: Outcome, store: Store, failures: list[Problem]) -> Outcome:
    """Make the pass's problems the open ones, except new ones that a running command is about to fix."""
    survey = outcome.survey
    with _collecting(failures):
        not_worth_opening = survey.contribution.being_fixed - {each.key for each in store.problems.of(PASS)}
        problems = (*outcome.problems, *survey.with_dismissals(failures))
        store.problems.report(PASS, (each for each in problems if each.key not in not_worth_opening))
    return outcome._replace(problems=in_order((*outcome.problems, *survey.with_dismissals(failures))))
