"""Opens the library for a command, and commits its operation. There is no other way to commit.

It also finds the programs that work in what would go to the trash, as their later writes would land there.
"""

import os
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from typing import NamedTuple

from skilld import journal
from skilld.base import debugging, trees
from skilld.base.codec import encode
from skilld.base.git.excludes import hide_permanently
from skilld.base.paths import LOCK_FILE, RealPathCache, path_and_parents, real_path, tilde, within, within_any
from skilld.base.problems import Problem, SkilldError
from skilld.base.processes import places_in_use
from skilld.base.text import some_of
from skilld.config import Root
from skilld.config.events import Event
from skilld.config.load import local_root
from skilld.config.machine import Machine
from skilld.config.policy import Policy
from skilld.history.health import GAINS, read_notes
from skilld.journal import JournalEntry, transaction
from skilld.journal.keys import KeyedChange, KeyedFile
from skilld.journal.steps import Step
from skilld.links.finishing import KeyedFiles, finish_operation
from skilld.links.inputs import Accept, load_inputs
from skilld.links.ledger import Ledger
from skilld.links.passes import (
    Outcome,
    hide_links_from_git,
    locked_inputs,
    needs_recovery,
    preview,
    recover_stored_files,
    run_pass,
)
from skilld.links.plan import Options
from skilld.links.store import Store
from skilld.links.survey import Library, Survey
from skilld.links.surveying import read_library, take_survey
from skilld.operations.operation import (
    LibraryContext,
    Operation,
    choice_changes,
    failed_part,
    lock_file_changes,
    lock_file_steps,
)
from skilld.operations.sharing import SharedFolders
from skilld.skills.tree import digest_at


class Committed(NamedTuple):
    entry: JournalEntry | None  # None if everything was so already
    outcome: Outcome  # of the pass that followed
    problems_before: tuple[Problem, ...]

    @property
    def changed(self) -> bool:
        return self.entry is not None

    def with_failures(self, failures: Iterable[SkilldError]) -> "Committed":
        """Return it with these errors among its problems, for the items that it left out."""
        problems = (*(failure.problem for failure in failures), *self.outcome.problems)
        return self._replace(outcome=self.outcome._replace(problems=problems))


@debugging.step("make the change")
def commit(
    store: Store, operation: Operation, then_pass: bool = True, despite_use: bool = False
) -> Committed:
    """Make the operation's changes, all or nothing, and then a pass. It raises if they are no longer safe.

    It raises too if a program works in what it replaces, unless `despite_use`, as when the user was warned.

    The history gets the skills that it changes, as they are before and as they are afterwards. It is locked
    meanwhile, so that the daemon cannot take the change for one that nobody agreed to.
    """
    from skilld.history.recorder import RecordingOptions
    from skilld.history.recording import lock_history  # `choose` saves importing SQLite

    if not (despite_use or operation.undoes):  # an undo was shown, or rolls back a batch that has failed
        for place, sentence in _uses([operation]).items():
            raise _in_use_error(place, sentence)
    changes_skills = bool(operation.steps or _installed_rows(operation))
    accept = Accept.LAST_GOOD if operation.mends_inputs else Accept.NOTHING
    with lock_history(store, load_inputs(store, accept).config.history.enabled and changes_skills) as history:
        with locked_inputs(store, accept) as inputs:
            before = take_survey(recover_stored_files(inputs, store), store)
            if replaced := _sources_changed(store, before, operation):
                history.record(before, RecordingOptions(only=replaced), has_pass_lock=True)
            # The bases come first, so that a kill cannot leave a new version without its next merge's base.
            if operation.bases and inputs.config.roots[0].history:
                history.record(before, RecordingOptions(only=(), bases=operation.bases), has_pass_lock=True)
            done = _commit_under_lock(store, before, operation, then_pass)
        after = done.outcome.survey
        if done.entry and (changed := replaced | _sources_changed(store, after, operation)):
            options = RecordingOptions(
                only=changed,
                cause=operation.command,
                is_undo=bool(operation.undoes),
                is_unasked=operation.is_unasked,
                renamed={old.path: new.path for old, new in operation.renamed},
            )
            problems = (*done.outcome.problems, *history.record(after, options))
            return done._replace(outcome=done.outcome._replace(problems=problems))
    return done


def choose(store: Store, propose: Callable[[Survey], Operation]) -> Committed:
    """Propose and commit a change of choices under one lock. It needs no yes, and changes no skill."""
    with locked_inputs(store) as inputs:
        survey = take_survey(recover_stored_files(inputs, store), store)
        return _commit_under_lock(store, survey, propose(survey), then_pass=True)


def choice(command: str, library: Library, chosen: Policy | Machine, names: Sequence[str] = ()) -> Operation:
    """Return the operation that leads to this policy, or to this state of the machine."""
    return Operation(command, changes=choice_changes(library.inputs, chosen), names=tuple(names))


def note_final_change(store: Store, command: str) -> None:
    """Note a change that cannot be undone, so that `undo` can say so when it offers an earlier one."""
    with suppress(SkilldError, OSError):  # the change itself must not fail for want of the note
        inputs = load_inputs(store, Accept.LAST_GOOD)
        if journal.next_to_undo(inputs.places.trash).entry:
            with store.lock():
                recover_stored_files(inputs, store)
                journal.add_final_entry(inputs.places.trash, command)


def _sources_changed(store: Store, survey: Survey, operation: Operation) -> set[str]:
    """Return the paths of the sources in which, above which or behind whose links something is to change."""
    places = {step.place for step in operation.steps}
    folders_above = {folder for place in places for folder in path_and_parents(place)}
    real_parent = RealPathCache().real
    listed = {
        source.path for folder in _installed_rows(operation) if (source := survey.origins.sources.get(folder))
    }
    linked = read_notes(store).linked
    return {
        source.path
        for source in survey.recorded_sources
        if source.path in listed
        or any(real in folders_above or within_any(real, places) for real in linked.get(source.path, ()))
        or source.real in folders_above
        or within_any(f"{real_parent(os.path.dirname(source.path))}/{os.path.basename(source.path)}", places)
    }


def _commit_under_lock(store: Store, survey: Survey, operation: Operation, then_pass: bool) -> Committed:
    _refuse_unsafe_places(survey, [step.place for step in operation.steps])
    survey.refuse_if_in_plugin(*operation.edited_places)
    if operation.undoes:
        _refuse_stale_undo(survey.inputs.places.trash, operation.undoes)
    # What was renamed by hand is no part of this operation, nor of its undo.
    if (survey.moves or (survey.trail and survey.trail.unwritten)) and not operation.mends_inputs:
        run_pass(load_inputs(store), store, Options(prune=False))
    entry = _transact(store, survey, operation) if operation.changes_something else None
    problems = (*survey.problems, *store.problems.of(GAINS))
    is_stale = operation.steps or operation.changes or survey.trail
    inputs = load_inputs(store, Accept.LAST_GOOD) if is_stale else survey.inputs
    if not then_pass:
        hide_links_from_git(survey, store.ledger.load())  # a real folder in a link's place must show
        return Committed(entry, preview(inputs, store), problems)
    # Other people's dangling links were not in the preview, and undo could not bring them back.
    options = Options(prune=not (operation.steps or operation.lock_file_entries or operation.undoes))
    options = options._replace(thorough=True, may_unlock=True, may_leave_to_daemon=True)
    return Committed(entry, run_pass(inputs, store, options), problems)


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
    last = journal.next_to_undo(trash).entry
    if last is None or last.id != entry_id:
        message = "Another command has run since, so nothing was undone."
        raise SkilldError("changed-meanwhile", "undo", message, "Run it again.")


def _transact(store: Store, survey: Survey, operation: Operation) -> JournalEntry | None:
    """Make the steps and the keyed changes, all or nothing. The caller holds the lock."""
    inputs, trash = survey.inputs, survey.inputs.places.trash
    files = KeyedFiles(inputs, store)
    steps = [
        step for step in operation.steps if not (operation.lock_file_entries and _is_installed_already(step))
    ]
    changes = [*_choices_as_of_now(files, operation), *_installed_as_of_now(store, survey, operation)]
    with (
        tempfile.TemporaryDirectory(prefix="skilld-")
        if operation.lock_file_entries
        else nullcontext() as scratch
    ):
        if operation.lock_file_entries:
            lock_file = real_path(operation.project_lock_file or f"{inputs.config.roots[0].path}/{LOCK_FILE}")
            in_lock_file = list(lock_file_changes(lock_file, operation.lock_file_entries))
            changes += in_lock_file
            steps += lock_file_steps(lock_file, in_lock_file, f"{scratch}/{LOCK_FILE}")
        if not (steps or changes or operation.undoes):
            return None
        _disown(store, {step.place for step in steps})
        for path in operation.hidden:
            hide_permanently(path)
        now = time.time()  # later than the new lock file, which `undo` would else take for edited since
        entry = JournalEntry(
            id=journal.next_id(trash),
            command=operation.command,
            at=now,
            phase=journal.Phase.PREPARING,
            moves=(),
            undoes=operation.undoes,
            adopts=operation.adopts,
            changes=(*changes, *journal.losses_returning(operation.losses, now)),
            losses=tuple(loss for name in operation.names if steps for loss in survey.lost_called(name)),
        )
        roots = {scan.real for scan in survey.scans if not scan.failure}
        project = [os.path.dirname(operation.project_lock_file)] if operation.project_lock_file else []
        entry = transaction.carry_out(
            trash, entry, steps, roots, SharedFolders(survey, project), files.change
        )
    # The operation has succeeded. If the tidying fails, the next pass reports that and tries again.
    with suppress(SkilldError, OSError):
        finish_operation(inputs, store, roots)
        journal.prune(trash, store.read_clock())
    with suppress(SkilldError):  # the pass reports a log that cannot be written
        fields = {"command": entry.command, "id": entry.id, "skills": operation.names}
        store.log.append([Event("library.changed", fields)])
    return entry


def _choices_as_of_now(files: KeyedFiles, operation: Operation) -> Iterator[KeyedChange]:
    """Yield the changes of choices that are still to be made. Raise if one is no longer possible."""
    choices = [each for each in operation.changes if each.file.holds_choices]
    documents = {file: files.read(file) for file in {each.file for each in choices}}
    for planned in choices:
        if (change := planned.on(documents[planned.file])) is None:
            key = ".".join(planned.key)
            message = f"The choice {key} has changed since it was shown to you, so nothing was done."
            raise SkilldError("changed-meanwhile", key, message, "Run the command again.")
        if change.old != change.new:
            yield change


def _installed_as_of_now(store: Store, survey: Survey, operation: Operation) -> Iterator[KeyedChange]:
    """Yield the changes to this machine's record of what each folder was installed from."""
    if rows := _installed_rows(operation):
        with suppress(SkilldError):  # the keyed change then fails too
            store.installed.save(survey.origins.installed)  # as a pass would, if none has seen the others yet
    for folder, row in rows.items():
        old = encode(survey.origins.installed.get(folder))
        if old != row:
            yield KeyedChange(KeyedFile.INSTALLED, ("skills", folder), old, row)


def _installed_rows(operation: Operation) -> dict[str, object]:
    """Return what each folder is then installed from. This machine keeps no record of a project's skills."""
    rows = {each.key[-1]: each.new for each in operation.changes if each.file is KeyedFile.INSTALLED}
    listed = () if operation.project_lock_file else operation.lock_file_entries
    return rows | {folder: encode(entry) for folder, entry in listed}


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


@contextmanager
def open_library(
    store: Store, verbose: bool = False, root: str | None = None, accept: Accept = Accept.NOTHING
) -> Iterator[LibraryContext]:
    """Yield the library as it is now, for a command to make its proposal from. A new skill goes to `root`.

    No lock is held while the user thinks, so each step is checked again when it is carried out.
    """
    inputs = load_inputs(store, accept)
    if needs_recovery(inputs, store):
        with store.lock():
            inputs = recover_stored_files(inputs, store)
    library = read_library(inputs, store)
    chosen_root = None if root is None else _root_to_write_to(library, root)
    scratch = real_path(tempfile.mkdtemp(prefix="skilld-"))
    try:
        yield LibraryContext(library, scratch, SharedFolders(library), verbose, chosen_root)
    finally:
        trees.erase(scratch)


def _root_to_write_to(library: Library, name: str) -> Root:
    """Return the root. Raise if it is missing, as it may be a checkout that is not cloned or mounted here."""
    if name == (local := local_root(library.inputs.config.roots, library.inputs.places)).name:
        return local
    root = library.root_called(name)
    if not root.managed and next(scan for scan in library.scans if scan.root == root).failure:
        message = f"Root {name} ({tilde(root.path)}) is missing, or cannot be read."
        raise SkilldError("root-unavailable", root.path, message, "Create, clone or mount it first.")
    return root


def in_use_warnings(proposal: Operation) -> list[str]:
    """Return a sentence for each place that is in use, for the user to read before the yes."""
    return [
        f"{sentence} What is written there afterwards lands in the trash."
        for sentence in _uses([proposal]).values()
    ]


def hold_back_if_in_use(parts: Sequence[Operation]) -> list[Operation]:
    """Return the parts, with one that only skips its skill in the place of each that is in use."""
    uses = _uses(parts)

    def held_back(part: Operation) -> Operation:
        place = next((step.place for step in part.steps if step.place in uses), None)
        return failed_part(part.names[0], _in_use_error(place, uses[place])) if place else part

    return list(map(held_back, parts))


def _in_use_error(place: str, sentence: str) -> SkilldError:
    return SkilldError("in-use", place, f"{sentence} It stays as it is.", "Try again when it is free.")


def _uses(proposals: Sequence[Operation]) -> dict[str, str]:
    """Return each place of these proposals that is in use, with a sentence that says by what."""
    places = {step.place for each in proposals for step in each.steps if os.path.lexists(step.place)}
    programs: dict[str, set[str]] = {}
    for place, program in places_in_use(places) if places else ():
        programs.setdefault(place, set()).add(program)
    return {
        place: f"{tilde(place)} is in use by {some_of(sorted(programs[place]))}."
        for place in sorted(programs)
    }
