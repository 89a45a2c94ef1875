"""Works out what a library command changes in this machine's state, for the journal to keep."""

import os
from collections.abc import Mapping

from skilld.catalog.installed import Entries
from skilld.catalog.lockformat import LockEntry
from skilld.library import journal
from skilld.library.operation import Operation
from skilld.reconcile.survey import Survey


def installed_changes(proposal: Operation) -> dict[str, LockEntry | None]:
    """Return the changes to the managed root's lock file. This machine keeps no state for a project's."""
    return {} if proposal.project_lock_file else dict(proposal.locked)


def state_before(survey: Survey, proposal: Operation) -> journal.BeforeCommand:
    """Return what `undo` must bring back: what each folder was installed from, and which skills were lost."""
    if proposal.undoes:  # an undo is never undone
        return journal.BeforeCommand()
    return journal.BeforeCommand(
        installed={folder: survey.lock.installed.get(folder) for folder in installed_changes(proposal)},
        losses=tuple(loss for name in proposal.names for loss in survey.lost_called(name)),
        locked=tuple(folder for folder, _ in proposal.locked),
    )


def state_after(survey: Survey, proposal: Operation) -> journal.AfterCommand:
    """Return what the state is to say once the proposal is carried out. `survey` is from before that."""
    if not proposal.undoes:
        return journal.AfterCommand(_installed_with(survey, installed_changes(proposal)))
    trash = survey.inputs.places.trash
    before = journal.before_command(trash, proposal.undoes).load()
    return journal.AfterCommand(
        installed=_installed_with(survey, before.installed),
        losses=before.losses,
        not_to_adopt=_names_adopted_by(journal.read_entry(f"{trash}/{proposal.undoes}"), survey),
    )


def _installed_with(survey: Survey, changes: Mapping[str, LockEntry | None]) -> Entries:
    return {folder: entry for folder, entry in {**survey.lock.installed, **changes}.items() if entry}


def _names_adopted_by(entry: journal.JournalEntry | None, survey: Survey) -> tuple[str, ...]:
    """Return the skills that this command adopted, which automatic adoption must not take again."""
    if entry is None or not entry.command.startswith("adopt "):
        return ()
    places = {move.place for move in entry.moves if move.has_new}
    names = {each.source.name for each in survey.catalog.entries if each.source.real in places}
    return tuple(sorted({name.casefold() for name in (*names, *map(os.path.basename, places))}))
