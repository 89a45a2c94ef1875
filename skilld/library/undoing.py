"""Works out the proposal of `undo`, which takes back the last library command."""

import os
import re
from contextlib import suppress

from skilld.catalog import SKILL_FILE
from skilld.catalog.lockformat import read_lock_file
from skilld.catalog.tree import read_tree
from skilld.checks.leaks.gate import Provenance
from skilld.clock import ago
from skilld.library import journal
from skilld.library.drafts import screened
from skilld.library.lockfile import lock_file_steps
from skilld.library.operation import LibraryContext, Operation
from skilld.library.project import PROJECT_LINKS
from skilld.library.steps import ANYTHING, Step, refuse_foreign_folders
from skilld.problems import SkilldError
from skilld.reconcile.copies.hashing import is_unedited
from skilld.system.paths import LOCK_FILE, PROJECT_SKILLS, tilde
from skilld.text import some_of


def undo(context: LibraryContext) -> Operation:
    """Propose to take back the last command that is not undone yet."""
    trash = context.places.trash
    entry = journal.next_to_undo(trash)
    if entry is None:
        raise SkilldError(
            "nothing-to-undo", "undo", "There is no library command to undo.", "See them:  skilld undo --list"
        )
    steps: list[Step] = []
    lines = [f"Undo `{entry.command}`, of {ago(entry.at)}."]
    for number, move in reversed(list(enumerate(entry.moves))):
        in_trash = f"{trash}/{entry.id}/{number}" if move.had_old else None
        _check_restorable(trash, entry, move.place, in_trash)
        if part := _own_entries_back(context, entry, move.place, in_trash):
            steps += part.steps
            lines += part.lines
            continue
        exists = os.path.lexists(move.place)
        if in_trash or exists:
            steps.append(Step(move.place, expected=ANYTHING, new=in_trash, provenance=Provenance.RETURNING))
        # A link, or a copy that a pass has made, holds nothing of the user's.
        has_content = exists and not os.path.islink(move.place) and not is_unedited(move.place)
        if has_content:
            since = ", with the changes made since," if _changed_after(move.place, entry.at) else ""
            lines.append(f"  Move {tilde(move.place)}{since} to the trash.")
        if in_trash:
            lines.append(f"  Bring back {'the earlier one' if has_content else tilde(move.place)}.")
    return screened(
        context, Operation(command="undo", steps=tuple(steps), lines=tuple(lines), undoes=entry.id)
    )


def _own_entries_back(
    context: LibraryContext, entry: journal.JournalEntry, place: str, in_trash: str | None
) -> Operation | None:
    """Return the part for a lock file in which other skills' entries have changed since, as by a git pull.

    Return None for any other place, which gets back its old content as a whole.
    """
    if not (place == context.lock_file or place.endswith(f"/{LOCK_FILE}")) or not os.path.isfile(place):
        return None
    folders = journal.before_command(context.places.trash, entry.id).load().locked
    with suppress(SkilldError):  # a file that is not valid has no entries to keep
        old, now = read_lock_file(in_trash)[1] if in_trash else {}, read_lock_file(place)[1]
        if folders and any(old.get(each) != now.get(each) for each in {*old, *now}.difference(folders)):
            changes = [(folder, old.get(folder)) for folder in folders]
            line = f"  In {tilde(place)}, take back only what it changed: {some_of(folders, 8)}."
            steps = lock_file_steps(place, changes, context.new_folder(LOCK_FILE))
            return Operation(command="", steps=tuple(steps), lines=(line,))
    return None


def _check_restorable(trash: str, entry: journal.JournalEntry, place: str, in_trash: str | None) -> None:
    """Raise if this place cannot get back the content that it had before the command."""
    entry_folder = f"{tilde(trash)}/{entry.id}"
    if in_trash and not os.path.lexists(in_trash):
        message = f"The trash no longer has {tilde(in_trash)}, so `{entry.command}` cannot be undone."
        raise SkilldError("not-in-trash", in_trash, message, f"To pass over it, remove {entry_folder}.")
    if place.endswith(f"/{SKILL_FILE}") and not os.path.isdir(os.path.dirname(place)):
        message = f"{tilde(os.path.dirname(place))} is gone, so its edit cannot be undone."
        raise SkilldError("changed-meanwhile", place, message, f"Bring it back, or remove {entry_folder}.")
    project = re.fullmatch(rf"(.+)/(?:{re.escape(PROJECT_SKILLS)}|{re.escape(PROJECT_LINKS)})/[^/]+", place)
    if project and not os.path.isdir(project[1]):
        message = f"{tilde(project[1])} is gone or has moved, so `{entry.command}` cannot be undone."
        remedy = f"Move it back. To pass over that command, remove {entry_folder}."
        raise SkilldError("changed-meanwhile", place, message, remedy)
    refuse_foreign_folders(place)


def _changed_after(place: str, moment: float) -> bool:
    """Tell whether a file at this place was modified after the moment of a command.

    The command's own copies do not count, as they keep the older times of their originals.
    """
    return read_tree(place).hashed().modified > moment
