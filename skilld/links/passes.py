"""One pass: finish what an earlier process left undone, make every target right, and log what happened."""

import os
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import NamedTuple

from skilld.base import debugging, locks
from skilld.base.files import close_to_others
from skilld.base.git.drivers import MergeDriver, merge_drivers
from skilld.base.hanging import RemoteMounts
from skilld.base.paths import LOCK_FILE, checkout_around, nearest_of, real_path
from skilld.base.problems import Problem, SkilldError, in_order
from skilld.base.statefile import unwritable_file
from skilld.config.events import Event
from skilld.links import swap
from skilld.links.apply import apply, draft_copies, ledger_before_changes, reserve_stages
from skilld.links.contribution import Rewrite
from skilld.links.copies import RightCopies
from skilld.links.following import store_choices
from skilld.links.inputs import Accept, load_inputs
from skilld.links.ledger import Ledger
from skilld.links.plan import Action, Change, Options
from skilld.links.store import Store
from skilld.links.survey import Inputs, Library, Survey
from skilld.links.surveying import take_survey
from skilld.skills.readings import Reading, Readings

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


@debugging.step("make the links right")
def run_pass(
    inputs: Inputs, store: Store, options: Options = _DEFAULTS, stages: Mapping[str, swap.Stage] = {}
) -> Outcome:
    """Make every target match the sources, and log what changed. The caller holds the lock."""
    began = time.time_ns()
    failures: list[Problem] = []
    with _collecting(failures):
        inputs = recover_stored_files(inputs, store)
    survey = take_survey(inputs, store, options)
    rebuilt = store.damaged_files()
    store.record_inputs(inputs.recorded, inputs.config.host)
    if put_back_staged_entries(survey):
        survey = take_survey(inputs, store, options)
    if options.may_leave_to_daemon:
        survey = _without_copies_under_way(survey, store)
    if options.may_unlock and (slow := _slow_changes(survey)):
        return _pass_with_large_copies(survey, slow, store, options)
    outcome = _make_changes(survey, store, options._replace(right_copies=RightCopies()), failures, stages)
    _log_changes(outcome, rebuilt, store, began, failures)
    return _report_problems(outcome, store, failures)


def _slow_changes(survey: Survey) -> list[Change]:
    """Return the changes that write or delete a large copy."""
    return [
        change
        for change in survey.plan.changes
        if (change.new_content and change.new_content.is_large) or change.path in survey.copies.large
    ]


def _without_copies_under_way(survey: Survey, store: Store) -> Survey:
    """Do not write a large copy that another process is writing. A daemon makes up for what that leaves."""
    slow = _slow_changes(survey)
    left = {change.path for change in slow if survey.listings[change.folder.real].is_being_written}
    if not (left and locks.is_held(store.daemon_lock)):
        return survey
    changes = tuple(change for change in survey.plan.changes if change.path not in left)
    return survey._replace(plan=survey.plan._replace(changes=changes))


def _pass_with_large_copies(survey: Survey, slow: list[Change], store: Store, options: Options) -> Outcome:
    """Write the copies without the lock, make a whole pass with it, and delete the old ones without it."""
    stages = reserve_stages(survey.plan, slow)
    with ExitStack() as reserved:
        for stage in stages.values():
            reserved.callback(stage.release)
        with store.unlocked():
            draft_copies(slow, stages)
        inputs = load_inputs(store, Accept.LAST_GOOD, survey.inputs.recorded)
        options = options._replace(may_unlock=False, may_leave_to_daemon=False, right_copies=RightCopies())
        outcome = run_pass(inputs, store, options, stages)
        with store.unlocked():
            reserved.close()
    return outcome


@contextmanager
def _collecting(failures: list[Problem]) -> Iterator[None]:
    """Note a failure and go on. Bookkeeping that fails must not hide the links that were changed."""
    try:
        yield
    except SkilldError as failure:
        failures.append(failure.problem)


def _make_changes(
    survey: Survey, store: Store, options: Options, failures: list[Problem], stages: Mapping[str, swap.Stage]
) -> Outcome:
    """Apply the plan. Plan and apply again while somebody else interferes, or one change leads to another."""
    rewritten: list[Rewrite] = []
    changed: list[Change] = []
    for round_number in range(1, _MOST_ROUNDS + 1):
        with _collecting(failures):
            store_choices(survey, store)
        ledger_before = store.ledger.load()
        if survey.plan.changes:
            store.ledger.save(ledger_before_changes(survey.plan))
        applied = apply(survey.plan, survey.rewrites, stages)
        changed += applied.done
        rewritten += applied.rewritten
        try:
            store.ledger.save(applied.ledger)
        except SkilldError as failure:
            failures.append(failure.problem)
            break
        # A file that was rewritten in a checkout can change which links are wanted.
        has_effects = not all(each.is_generated for each in applied.rewritten) or (
            survey.plan.needs_another_plan and (applied.done or applied.ledger != ledger_before)
        )
        if round_number == _MOST_ROUNDS or not (applied.raced or has_effects):
            break
        survey = take_survey(survey.inputs, store, options)
    failures += hide_links_from_git(survey, applied.ledger, options)
    with _collecting(failures):
        _install_merge_drivers(survey, store, failures)
    planned = sum(1 for change in survey.plan.changes if change.new)
    made = sum(1 for change in applied.done if change.new)
    return Outcome(
        survey=survey,
        changes=tuple(changed),
        rewrites=tuple(rewritten),
        skipped=survey.plan.blocked_count + planned - made,
        problems=(*survey.problems, *survey.with_dismissals(applied.problems)),
    )


def hide_links_from_git(survey: Survey, ledger: Ledger, options: Options = _DEFAULTS) -> list[Problem]:
    """Keep skilld's links and generated files out of `git status`, in every checkout that has some."""
    entries = dict(survey.contribution.hidden)
    for real in survey.routes.folders:
        if checkout_around(real):
            entries[real] = (*entries.get(real, ()), *ledger.links.get(real, ()))
    if not entries:
        return []
    from skilld.base.git.excludes import hide_from_git

    def is_off_limits(file: str) -> bool:
        if survey.inputs.other_homes.containing(file):
            return True
        project = nearest_of(file, survey.contribution.projects)
        return project is not None and not os.path.lexists(file) and options.may_be_going(project)

    return list(hide_from_git(entries, survey.contribution.one_off, is_off_limits))


def merge_drivers_of(library: Library) -> list[MergeDriver]:
    """Return git's merge driver for each checkout of this home that holds the policy or the lock file."""
    inputs, managed = library.inputs, library.scans[0]
    lock_files = [] if managed.failure else [f"{managed.real}/{LOCK_FILE}"]
    drivers = merge_drivers(map(real_path, (inputs.places.policy, *lock_files)))
    return [each for each in drivers if not inputs.other_homes.containing(each.attributes)]


def _install_merge_drivers(survey: Survey, store: Store, failures: list[Problem]) -> None:
    for driver in merge_drivers_of(survey):
        try:
            if driver.install():
                store.log.append([Event("driver.installed", {"checkout": driver.top})])
        except OSError as failure:
            failures.append(unwritable_file(driver.attributes, failure))


def _log_changes(
    outcome: Outcome, rebuilt: list[str], store: Store, began: int, failures: list[Problem]
) -> None:
    """Remember the skills for the next pass, and log what has changed since the last."""
    events = [Event("state.rebuilt", {"path": path}, "warning") for path in rebuilt]
    before, after = store.readings.load_or_empty(), outcome.survey.readings
    with _collecting(failures):
        store.installed.save(outcome.survey.origins.installed)
    with _collecting(failures):
        store.hashes.save(outcome.survey.copies.hashes)
    with _collecting(failures):
        store.references.save(outcome.survey.needs.known)  # before the readings, which tell what it has seen
    with _collecting(failures):
        # First, as a lost skill is in the old readings only.
        store.losses.save((*outcome.survey.losses, *outcome.survey.deletions))
        store.readings.save(after)
        # Only once they are remembered, as otherwise every pass would log the same skills again.
        events += skill_events(before, after, first_pass=not store.last_pass_ns())
        store.mark_pass(began)
        if outcome.survey.moves:
            from skilld.journal import note_moves  # most passes save this import

            note_moves(outcome.survey.inputs.places.trash, outcome.survey.moves)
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


def link_events(changes: Iterable[Change]) -> Iterator[Event]:
    for change in changes:
        level = "warning" if change.drift else "info"
        yield Event(f"{change.mode}.{change.action}", change.to_json(), level, change.drift)


def file_events(rewrites: Iterable[Rewrite]) -> Iterator[Event]:
    return (Event(f"file.{change.action}", {"path": change.path}) for change in rewrites)


def skill_events(before: Readings, after: Readings, first_pass: bool) -> Iterator[Event]:
    """Yield an event for each skill that was removed, found, added or changed between two passes."""
    if before == after:
        return
    same = {path for path, reading in after.items() if reading == before.get(path)}
    before = {path: reading for path, reading in before.items() if path not in same}
    after = {path: reading for path, reading in after.items() if path not in same}
    for path, old in before.items():
        if old.is_source and not _is_same_skill(old, after.get(path)):
            yield _skill_event("skill.removed", path, old)
    for path, new in after.items():
        known = _is_same_skill(new, before.get(path))
        if not new.root and not known:
            yield Event("skill.found", {"skill": new.name, "path": path}, drift=not first_pass)
        elif new.is_source and not known:
            yield _skill_event("skill.added", path, new)
        elif new.is_source and new.digest != before[path].digest:
            yield _skill_event("skill.changed", path, new)


def _is_same_skill(one: Reading, other: Reading | None) -> bool:
    """Tell whether two readings of one folder are of the same skill. A new name makes it another one."""
    if other is None:
        return False
    return one.name == other.name and one.root == other.root and one.is_source == other.is_source


def _skill_event(event: str, path: str, reading: Reading) -> Event:
    return Event(event, {"skill": reading.name, "root": reading.root, "path": path})


def is_interrupted(inputs: Inputs) -> bool:
    """Tell whether an operation is under way, or was cut off."""
    return os.path.lexists(inputs.places.pending)


def recover_stored_files(inputs: Inputs, store: Store) -> Inputs:
    """Keep the stored files private, make them follow a moved home, and settle an interrupted command.

    Return the inputs as they are then. The caller holds the lock. Each pass and operation begins with this.
    """
    places = inputs.places
    for folder in (places.data, places.state, places.log, places.cache):
        if not inputs.other_homes.containing(os.path.realpath(folder)):
            close_to_others(folder)
    if not store.homes.is_up_to_date():
        if os.path.isdir(inputs.places.trash):
            from skilld.journal import record_home

            record_home(inputs.places.trash, store.homes.relocation(), _folders_in_use(inputs))
        store.homes.update_state()
    if is_interrupted(inputs):
        from skilld.links.finishing import finish_operation

        roots = set(map(RemoteMounts().real, (root.path for root in inputs.config.roots)))
        if entry := finish_operation(inputs, store, roots):
            fields = {"command": entry.command, "state": entry.phase}
            store.log.append([Event("library.recovered", fields, "warning")])
            if any(change.file.holds_choices for change in entry.changes):
                return load_inputs(store, Accept.LAST_GOOD, inputs.recorded)
    return inputs


def _folders_in_use(inputs: Inputs) -> list[str]:
    """Return the folders in which library commands make their changes, as written and as real paths."""
    folders = [inputs.places.data, os.path.dirname(inputs.places.policy)]
    folders += (root.path for root in inputs.config.roots)
    folders += (each.private for each in inputs.agents.values() if each.private)
    return [*folders, *map(RemoteMounts().real, folders)]


def needs_recovery(inputs: Inputs, store: Store) -> bool:
    """Tell whether `recover_stored_files` has work to do before the journal or the state can be trusted."""
    has_old_journal = os.path.isdir(inputs.places.trash) and not store.homes.is_up_to_date()
    return is_interrupted(inputs) or has_old_journal or bool(store.homes.relocation())


def put_back_staged_entries(survey: Survey) -> bool:
    """Put back what an interrupted pass had moved aside. Returns whether there was anything."""
    stages = [stage for listing in survey.listings.values() for stage in listing.stages]
    for stage in stages:
        swap.recover(stage)
    for leftover in survey.contribution.leftovers:
        from skilld.links import rewrite

        rewrite.recover(leftover)
    return bool(stages or survey.contribution.leftovers)
