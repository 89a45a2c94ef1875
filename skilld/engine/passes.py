"""One pass: bring every target in line with the catalog, and record what happened."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from skilld.engine.inputs import Accept, Inputs, load_inputs
from skilld.engine.pass_events import file_events, link_events, report_problems, skill_events
from skilld.engine.store import Store
from skilld.engine.survey import Survey, last_readings, take_survey
from skilld.events import Event
from skilld.problems import Problem, SkilldError, in_order
from skilld.reconcile.apply import apply, intentions
from skilld.reconcile.contribution import Rewrite
from skilld.reconcile.ledger import Ledger
from skilld.reconcile.plan import Action, Change, Options
from skilld.reconcile.swap import recover
from skilld.system import locks
from skilld.system.paths import path_and_parents, within_any
from skilld.workspace import Mode

PASS = "pass"  # the owner of the problems that a pass finds
_MOST_LOOKS = 4
_DEFAULTS = Options()


class Outcome(NamedTuple):
    survey: Survey
    changes: tuple[Change, ...]
    skipped: int  # links that are wanted and were not made
    problems: tuple[Problem, ...]
    rewrites: tuple[Rewrite, ...]

    def tally(self, action: Action) -> int:
        return sum(change.action is action for change in self.changes)

    @property
    def wanted(self) -> int:
        return sum(map(len, self.survey.layout.links.values()))


def preview(inputs: Inputs, store: Store, options: Options = _DEFAULTS) -> Outcome:
    """What a pass would do."""
    survey = take_survey(inputs, store, options)
    return Outcome(survey, survey.plan.changes, _blocked(survey), survey.problems, survey.rewrites)


@contextmanager
def locked_inputs(store: Store, accept: Accept = Accept.NOTHING) -> Iterator[Inputs]:
    """The lock, and the inputs as they are once it is held."""
    if not store.last_pass_ns():
        load_inputs(store, accept)  # a bad config must not even create the state folder
    with store.lock():
        yield load_inputs(store, accept)


def is_interrupted(inputs: Inputs) -> bool:
    """Whether a library command is under way, or was cut off."""
    return os.path.lexists(inputs.places.pending)


def recover_interrupted_command(inputs: Inputs, store: Store) -> None:
    """Make the stored files follow a moved home, and take back or finish a library command that was cut off.

    The caller holds the lock.
    """
    if not store.homes.is_settled():
        if os.path.isdir(inputs.places.trash):
            from skilld.library.journal import record_home

            record_home(inputs.places.trash, store.homes.relocation())
        store.homes.settle()
    if is_interrupted(inputs):
        from skilld.library.transaction import recover as recover_command

        if entry := recover_command(inputs.places.trash):
            store.log.append(
                [Event("library.recovered", {"command": entry.command, "state": entry.phase}, "warning")]
            )


def run_pass(inputs: Inputs, store: Store, options: Options = _DEFAULTS) -> Outcome:
    """The caller holds the lock."""
    began = time.time_ns()
    failures: list[Problem] = []
    _attempt(failures, lambda: recover_interrupted_command(inputs, store))
    survey = take_survey(inputs, store, options)
    store.problems.load()
    files = (store.binding, store.connections, store.ledger, store.readings, store.problems)
    damaged = [file.path for file in files if file.damaged]
    store.binding.save(inputs.binding)
    if inputs.binding.connections or store.connections.damaged:
        store.connections.save(inputs.binding.connections)
    if _recover(survey):
        survey = take_survey(inputs, store, options)

    rewritten, unwritten = _generate(survey)
    failures += unwritten
    done: list[Change] = []
    for looks_left in reversed(range(_MOST_LOOKS)):
        before = store.ledger.load()
        if survey.plan.changes:
            store.ledger.save(intentions(survey.plan))
        applied = apply(survey.plan, survey.contribution.rewrites)
        done += applied.done
        rewritten += applied.rewritten
        if not _attempt(failures, lambda: store.ledger.save(applied.ledger)):  # noqa: B023 - called at once
            break
        # A worktree's links follow the main checkout's files.
        again = applied.rewritten or (survey.plan.again and (applied.done or applied.ledger != before))
        if not looks_left or not (applied.raced or again):
            break
        survey = take_survey(inputs, store, options)

    failures += hide_links_from_git(survey, applied.ledger)
    events = [Event("state.rebuilt", {"path": path}, "warning") for path in damaged]
    remembered = last_readings(store)
    # News that cannot be remembered would be logged again by every pass.
    if _attempt(failures, lambda: store.readings.save(survey.readings)):
        events += skill_events(remembered, survey.readings, first_pass=not store.last_pass_ns())
        store.mark_pass(began)
    _attempt(failures, lambda: store.log.append([*events, *link_events(done), *file_events(rewritten)]))
    problems = (*survey.problems, *survey.with_dismissals(applied.problems))
    failures = list(survey.with_dismissals(failures))
    _attempt(failures, lambda: report_problems(store, PASS, _lasting(store, survey, (*problems, *failures))))
    unmade = sum(1 for change in survey.plan.changes if change.new) - sum(1 for c in applied.done if c.new)
    skipped = _blocked(survey) + unmade
    return Outcome(survey, tuple(done), skipped, in_order((*problems, *failures)), tuple(rewritten))


def _lasting(store: Store, survey: Survey, problems: tuple[Problem, ...]) -> tuple[Problem, ...]:
    """That a relink is due is no news while one is running."""
    due = (standing.connection for standing in survey.standings if standing.due)
    busy = {each.top for each in due if locks.is_held(store.connect_lock(each.main))}
    known = {problem.key for problem in store.problems.load().get(PASS, ())}
    return tuple(
        each
        for each in problems
        if each.code != "relink-due" or each.key in known or not within_any(each.subject, busy)
    )


def _recover(survey: Survey) -> bool:
    """Put back what a pass that was cut off had moved aside. Returns whether there was any."""
    stages = [stage for listing in survey.listings.values() for stage in listing.stages]
    for stage in stages:
        recover(stage)
    for leftover in survey.contribution.leftovers:
        from skilld.reconcile import rewrite

        rewrite.recover(leftover)
    return bool(stages or survey.contribution.leftovers)


def _generate(survey: Survey) -> tuple[list[Rewrite], list[Problem]]:
    if not survey.generated:
        return [], []
    from skilld.reconcile.generated import write_generated

    return write_generated(survey.generated)


def hide_links_from_git(survey: Survey, ledger: Ledger) -> list[Problem]:
    """Keep skilld's links and generated files out of `git status`, in every checkout that has some."""
    entries = dict(survey.contribution.hidden)
    for real in survey.routes.folders:
        if any(os.path.lexists(f"{step}/.git") for step in path_and_parents(real)):
            entries[real] = (*entries.get(real, ()), *ledger.links.get(real, ()))
    if not entries:
        return []
    from skilld.git.excludes import hide_from_git

    sandbox = any(each.mode is Mode.SANDBOX for each in survey.inputs.binding.connections)
    return list(hide_from_git(entries, sandbox, lambda file: bool(survey.inputs.other_homes.around(file))))


def _attempt(failures: list[Problem], step: Callable[[], None]) -> bool:
    """Bookkeeping that fails must not hide the links that were changed."""
    try:
        step()
    except SkilldError as failure:
        failures.append(failure.problem)
        return False
    return True


def _blocked(survey: Survey) -> int:
    return sum(map(len, survey.plan.blocked.values()))
