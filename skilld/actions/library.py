"""The first and last step of each library command: opening the library, and applying a proposal."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

from skilld.catalog.tree import digest_at
from skilld.config import Root
from skilld.engine.finishing import finish_command
from skilld.engine.history_health import GAINS, read_notes
from skilld.engine.inputs import load_inputs
from skilld.engine.passes import (
    Outcome,
    hide_links_from_git,
    locked_inputs,
    run_pass,
)
from skilld.engine.recording import LockedHistory, lock_history
from skilld.engine.recovery import needs_recovery, recover_stored_files
from skilld.engine.store import Store
from skilld.engine.survey import take_survey
from skilld.events import Event
from skilld.history.recording import RecordingOptions
from skilld.library import journal, transaction
from skilld.library.command_state import installed_changes, state_after, state_before
from skilld.library.lockfile import lock_file_steps
from skilld.library.operation import LibraryContext, Operation
from skilld.library.sharing import SharedFolders
from skilld.library.steps import Step
from skilld.problems import Problem, SkilldError
from skilld.reconcile.ledger import Ledger
from skilld.reconcile.plan import Options
from skilld.reconcile.survey import Survey
from skilld.system import trees
from skilld.system.paths import (
    LOCK_FILE,
    RealPathCache,
    path_and_parents,
    real_path,
    tilde,
    within,
    within_any,
)


class AppliedProposal(NamedTuple):
    entry: journal.JournalEntry | None  # None if another command had just done the same
    outcome: Outcome | None
    problems_before: tuple[Problem, ...]


@contextmanager
def open_library(store: Store, verbose: bool = False, root: str | None = None) -> Iterator[LibraryContext]:
    """Yield the library as it is now, for a command to make its proposal from. A new skill goes to `root`.

    No lock is held while the user thinks, so each step is checked again when it is carried out.
    """
    inputs = load_inputs(store)
    if needs_recovery(inputs, store):
        with store.lock():
            recover_stored_files(inputs, store)
    survey = take_survey(inputs, store)
    chosen_root = None if root is None else _root_to_write_to(survey, root)
    scratch = real_path(tempfile.mkdtemp(prefix="skilld-"))
    try:
        yield LibraryContext(survey, scratch, SharedFolders(survey), verbose, chosen_root)
    finally:
        trees.erase(scratch)


def _root_to_write_to(survey: Survey, name: str) -> Root:
    """Return the root. Raise if it is missing, as it may be a checkout that is not cloned or mounted here."""
    root = survey.root_called(name)
    if not root.managed and next(scan for scan in survey.scans if scan.root == root).failure:
        message = f"Root {name} ({tilde(root.path)}) is missing, or cannot be read."
        raise SkilldError("root-unavailable", root.path, message, "Create, clone or mount it first.")
    return root


def apply_proposal(store: Store, proposal: Operation, then_pass: bool = True) -> AppliedProposal:
    """Make the proposed changes, all or nothing, and then a pass. It raises if they are no longer safe.

    The history gets the skills that it changes, as they are before and as they are afterwards. It is locked
    meanwhile, so that the daemon cannot take the change for one that nobody agreed to.
    """
    inputs = load_inputs(store)
    with lock_history(store, inputs.config.history.enabled) as history:
        return _apply_and_record(store, history, take_survey(inputs, store), proposal, then_pass)


def _apply_and_record(
    store: Store, history: LockedHistory, before: Survey, proposal: Operation, then_pass: bool
) -> AppliedProposal:
    replaced = _sources_changed(store, before, proposal)
    if replaced:
        history.record(before, RecordingOptions(only=replaced))
    # The bases come first, so that a kill cannot leave a new version without the base of its next merge.
    if proposal.bases and before.inputs.config.roots[0].history:
        history.record(before, RecordingOptions(only=(), bases=proposal.bases))
    applied = _apply_under_lock(store, proposal, then_pass)
    if applied.entry is None:
        return applied
    after = applied.outcome.survey if applied.outcome else take_survey(load_inputs(store), store)
    if changed := replaced | _sources_changed(store, after, proposal):
        problems = history.record(
            after,
            RecordingOptions(
                only=changed,
                cause=proposal.command,
                is_undo=bool(proposal.undoes),
                is_unasked=proposal.is_unasked,
            ),
        )
        if outcome := applied.outcome:
            return applied._replace(outcome=outcome._replace(problems=(*outcome.problems, *problems)))
    return applied


def _sources_changed(store: Store, survey: Survey, proposal: Operation) -> set[str]:
    """Return the paths of the sources in which, above which or behind whose links something is to change."""
    places = {step.place for step in proposal.steps}
    folders_above = {folder for place in places for folder in path_and_parents(place)}
    real_parent = RealPathCache().real
    locked = {
        source.path for folder in installed_changes(proposal) if (source := survey.lock.sources.get(folder))
    }
    linked = read_notes(store).linked
    return {
        source.path
        for source in survey.recorded_sources
        if source.path in locked
        or any(real in folders_above or within_any(real, places) for real in linked.get(source.path, ()))
        or source.real in folders_above
        or within_any(f"{real_parent(os.path.dirname(source.path))}/{os.path.basename(source.path)}", places)
    }


def _apply_under_lock(store: Store, proposal: Operation, then_pass: bool) -> AppliedProposal:
    with locked_inputs(store) as inputs:
        recover_stored_files(inputs, store)
        survey = take_survey(inputs, store)
        _refuse_unsafe_places(survey, [step.place for step in proposal.steps])
        if proposal.undoes:
            _refuse_stale_undo(inputs.places.trash, proposal.undoes)
        entry = _transact(store, survey, proposal)
        problems = (*survey.problems, *store.problems.of(GAINS))
        if not then_pass:
            hide_links_from_git(survey, store.ledger.load())  # a real folder in a link's place must show
            return AppliedProposal(entry, None, problems)
        # Other people's dangling links were not in the proposal, and undo could not bring them back.
        return AppliedProposal(entry, run_pass(inputs, store, Options(prune=False)), problems)


def _refuse_unsafe_places(survey: Survey, places: list[str]) -> None:
    """Raise if one of these paths lies in another home, or in a root that is held."""
    for place in places:
        if refusal := survey.inputs.other_homes.refusal(place, place):
            raise refusal
    # Making a missing root anew, with one skill in it, would make a pass remove all its other links.
    for problem in survey.holds.problems:
        root = problem.subject
        if any(within(place, survey.mounts.real(root)) for place in places):
            has_links = any(source.root.path == root for source in survey.holds.sources)
            if has_links or survey.mounts.hung_on_way_to(root) or os.path.lexists(root):
                raise SkilldError(problem.code, root, problem.message, problem.remedy)


def _refuse_stale_undo(trash: str, entry_id: str) -> None:
    last = journal.next_to_undo(trash)
    if last is None or last.id != entry_id:
        message = "Another command has run since, so nothing was undone."
        raise SkilldError("changed-meanwhile", "undo", message, "Run it again.")


def _transact(store: Store, survey: Survey, proposal: Operation) -> journal.JournalEntry | None:
    """Take the proposal's steps and change the lock file, all or nothing. The caller holds the lock."""
    inputs, trash = survey.inputs, survey.inputs.places.trash
    changes_installed = any(
        survey.lock.installed.get(folder) != each for folder, each in installed_changes(proposal).items()
    )
    steps = [step for step in proposal.steps if not (proposal.locked and _is_installed_already(step))]
    with tempfile.TemporaryDirectory(prefix="skilld-") as scratch:
        if proposal.locked:
            lock_file = real_path(proposal.project_lock_file or f"{inputs.config.roots[0].path}/{LOCK_FILE}")
            steps += lock_file_steps(lock_file, proposal.locked, f"{scratch}/{LOCK_FILE}")
        if not (steps or proposal.undoes or changes_installed):
            return None
        _disown(store, {step.place for step in steps})
        command = transaction.Command(
            title=proposal.command,
            steps=steps,
            undoes=proposal.undoes,
            before=state_before(survey, proposal),
            after=state_after(survey, proposal),
        )
        roots = {scan.real for scan in survey.scans if not scan.failure}
        project = [os.path.dirname(proposal.project_lock_file)] if proposal.project_lock_file else []
        entry = transaction.carry_out(trash, command, roots, SharedFolders(survey, project))
    # The command has succeeded. If the tidying fails, the next pass reports that and tries again.
    with suppress(SkilldError, OSError):
        finish_command(trash, store, roots)
        journal.prune(trash, store.read_clock())
    fields = {"command": entry.command, "id": entry.id, "skills": proposal.names}
    store.log.append([Event("library.changed", fields)])
    return entry


def _is_installed_already(step: Step) -> bool:
    """Tell whether another command has put the same content in place since the step was proposed."""
    return bool(step.new and os.path.isdir(step.place) and digest_at(step.place) == digest_at(step.new))


def _disown(store: Store, places: set[str]) -> None:
    """Take these paths out of the ledger. What a command puts there is the user's, even if it is a link."""
    links = {
        folder: {name: text for name, text in names.items() if f"{folder}/{name}" not in places}
        for folder, names in store.ledger.load().links.items()
    }
    store.ledger.save(Ledger(links, store.ledger.load().intended))
