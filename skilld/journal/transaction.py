"""Makes an operation's steps and keyed changes, all or nothing, and puts what they replace in the trash.

Each step has a slot: a path in a work folder beside the step's place. The new content is first copied to
the slot, so that each change is one rename, after which the slot holds the old content. The journal entry
is written before the first rename, and the keyed changes follow the last. After a failure or a kill,
`recover` reads that entry, and either takes all of it back or finishes moving the slots to the trash.
Nothing of the user's is ever deleted, only moved.
"""

import errno
import os
import stat
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from typing import Protocol

from skilld.base import files, trees
from skilld.base.files import make_below, make_private_folder, read_if_there
from skilld.base.paths import PENDING, nearest_of, path_and_parents, tilde
from skilld.base.problems import Remedy, SkilldError, reason, then_sync
from skilld.journal import JournalEntry, Move, Phase, next_id, read_entry, write_entry
from skilld.journal.keys import KeyedChange
from skilld.journal.steps import ANYTHING, Step, refuse_foreign_folders
from skilld.skills.tree import digest_at

ChangeKeys = Callable[[Sequence[KeyedChange]], None]


class Gate(Protocol):
    """The leak gate, which every copy must pass. `SharedFolders` says what these do."""

    def staying_behind(self, step: Step) -> list[str]: ...

    def admit(self, step: Step, content: str) -> object: ...


def carry_out(
    trash: str,
    entry: JournalEntry,
    steps: Sequence[Step],
    roots: Collection[str],
    shared: Gate,
    change_keys: ChangeKeys,
) -> JournalEntry:
    """Make all the steps and the entry's keyed changes, or none. Return the entry, which is still pending.

    `roots` are real folders that were there just now. If one has vanished since, it is not made anew.
    The caller holds the lock, has finished any earlier operation, and goes on to finish this one.
    """
    for step in steps:
        refuse_foreign_folders(step.place)
    moves = (Move(step.place, os.path.lexists(step.place), has_new=step.new is not None) for step in steps)
    entry = entry._replace(moves=tuple(moves))
    pending = f"{trash}/{PENDING}"
    try:
        make_private_folder(trash)
        if steps:
            write_entry(pending, entry)
        entry = _prepare(entry, steps, roots, shared)
        write_entry(pending, entry)
        for number, move in enumerate(entry.moves):
            _make_move(move, _slot(entry, number))
        change_keys(entry.changes)
        entry = entry._replace(phase=Phase.DONE)
        write_entry(pending, entry)
    except BaseException as failure:
        if not is_done(trash):
            recover(trash, roots, change_keys)
        if not isinstance(failure, OSError):
            raise
        subject = os.fsdecode(failure.filename or trash)
        message = f"Nothing was changed, as {tilde(subject)} failed: {reason(failure)}."
        raise SkilldError("not-done", subject, message, "Fix that, and run the command again.") from failure
    return entry


def is_done(trash: str) -> bool:
    """Tell whether an operation is pending that has made all its changes."""
    entry = read_entry(f"{trash}/{PENDING}")
    return entry is not None and entry.phase is Phase.DONE


def _slot(entry: JournalEntry, number: int) -> str:
    """Return the path in the work folder that belongs to the move with this number."""
    return f"{os.path.dirname(entry.moves[number].place)}/.skilld-work-{entry.id}/{number}"


def _inode(path: str) -> int:
    """Return the path's inode number, or 0 if nothing is there."""
    with suppress(FileNotFoundError, NotADirectoryError):
        return os.lstat(path).st_ino
    return 0


def _prepare(
    entry: JournalEntry, steps: Sequence[Step], roots: Collection[str], shared: Gate
) -> JournalEntry:
    """Copy the new content to the slots, and return the entry with the inode numbers filled in.

    Raise if the leak gate stops a copy, or if a place no longer holds what its step expects.
    """
    removed_by_steps = {step.place for step in steps if step.new is None}
    for number, step in enumerate(steps):
        if step.new is not None or step.expected is not None:  # or it moves nothing, and needs no folder
            _make_work_folder(os.path.dirname(_slot(entry, number)), roots)
        if step.new is not None:
            removed = None if step.relink is None else removed_by_steps
            if step.relink:  # the other steps share one set, as a set for each would grow with their square
                removed = removed_by_steps.union(step.relink)
            trees.copy(step.new, _slot(entry, number), removed, (*step.without, *shared.staying_behind(step)))
            shared.admit(step._replace(relink=None, without=()), _slot(entry, number))
    trees.flush(_slot(entry, number) for number, step in enumerate(steps) if step.new is not None)
    moves = []
    for number, step in enumerate(steps):  # after the copying, which can take a while
        old = _inode(step.place)
        if step.expected != ANYTHING and step.expected != (digest_at(step.place) if old else None):
            message = f"{tilde(step.place)} has changed since it was shown to you, so nothing was done."
            raise SkilldError("changed-meanwhile", step.place, message, "Run the command again.")
        new = _inode(_slot(entry, number))
        moves.append(
            Move(place=step.place, had_old=bool(old), has_new=step.new is not None, old=old, new=new)
        )
    return entry._replace(phase=Phase.MOVING, moves=tuple(moves))


def _make_work_folder(folder: str, roots: Collection[str]) -> None:
    """Make the folder and its parents, but no root. A pass would take an empty one for the real one."""
    if root := nearest_of(folder, roots):
        make_below(root, folder)
    else:
        os.makedirs(folder, exist_ok=True)


def _make_move(move: Move, slot: str) -> None:
    """Put the new content in its place, and the old content in the slot."""
    if move.had_old and move.has_new:
        if not _rename(files.exchange, slot, move.place):
            _rename(files.move, move.place, f"{slot}.old")
            _rename(files.move, slot, move.place)
            _rename(files.move, f"{slot}.old", slot)
    elif move.has_new:
        _rename(files.move, slot, move.place)
    elif move.had_old:
        _rename(files.move, move.place, slot)


def _take_move_back(move: Move, slot: str) -> None:
    """Put the old content back in its place, however far `_make_move` got."""
    still_in_slot = move.has_new and _inode(slot) == move.new
    if still_in_slot:
        trees.erase(slot)  # our own copy
    # Without a rename that refuses to replace, a file is for a moment both in its slot and in its place.
    in_place = _inode(move.place)
    if move.has_new and in_place not in (0, move.old) and (in_place == move.new or not still_in_slot):
        # It goes to the trash and is not erased, as somebody may have edited it after a kill.
        _rename(files.move, move.place, f"{slot}.new")
    for content in (f"{slot}.old", slot):
        if move.had_old and os.path.lexists(content):
            with suppress(FileExistsError):
                _rename(files.move, content, move.place)


def _rename(rename: Callable[[str, str], bool | None], one: str, other: str) -> bool | None:
    """Call `rename` on the two paths, and make a read-only folder writable for that moment.

    A folder can get another parent only while it is writable itself.
    """
    statuses = [os.lstat(path) for path in (one, other) if os.path.lexists(path)]
    read_only = [
        (os.open(path, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW), stat.S_IMODE(status.st_mode))
        for path, status in zip((one, other), statuses, strict=False)
        if stat.S_ISDIR(status.st_mode) and not os.access(path, os.W_OK)
    ]
    try:
        for descriptor, mode in read_only:
            os.fchmod(descriptor, mode | stat.S_IWUSR)
        return rename(one, other)
    finally:
        for descriptor, mode in read_only:
            with suppress(OSError):
                os.fchmod(descriptor, mode)
            os.close(descriptor)


def recover(trash: str, roots: Collection[str], change_keys: ChangeKeys) -> JournalEntry | None:
    """Finish or take back the operation that is under way, and return its entry, if there is one.

    Raise while one of these real roots that it has changed is missing. The caller holds the lock.
    """
    pending = f"{trash}/{PENDING}"
    if not os.path.lexists(pending):
        return None
    try:
        return _finish_or_roll_back(trash, pending, roots, change_keys)
    except OSError as failure:
        subject = os.fsdecode(failure.filename or pending)
        message = f"An interrupted command is stuck, as {tilde(subject)} failed: {reason(failure)}."
        raise SkilldError(
            "interrupted", pending, message, Remedy("Nothing is lost.", then_sync("Fix that, then"))
        ) from failure


def _finish_or_roll_back(
    trash: str, pending: str, roots: Collection[str], change_keys: ChangeKeys
) -> JournalEntry | None:
    """Take the pending operation back unless it is done.

    Then move its slots to the trash, and file its entry.
    """
    entry = read_entry(pending)
    if entry is None:
        # This raises if permission is denied. Such an entry may be intact, so it is not set aside as damaged.
        read_if_there(f"{pending}/entry.json")
        if set(os.listdir(pending)) <= {".entry.json.skilld-draft"}:
            trees.erase(pending)
        else:
            os.rename(pending, f"{trash}/{next_id(trash)}-damaged")
        return None
    slots = [_slot(entry, number) for number in range(len(entry.moves))]
    if entry.phase is Phase.PREPARING:
        for folder in {os.path.dirname(slot) for slot in slots}:
            trees.erase(folder)
        for name in set(os.listdir(pending)) - {"entry.json"}:  # without it, they would pass for damage
            trees.erase(f"{pending}/{name}")
        trees.erase(pending)
        return entry._replace(phase=Phase.ROLLED_BACK)
    _refuse_missing_roots(entry, pending, roots)
    if entry.phase is Phase.MOVING:
        change_keys([change.inverse for change in reversed(entry.changes)])
        for move, slot in reversed(list(zip(entry.moves, slots, strict=True))):
            _take_move_back(move, slot)
        entry = entry._replace(phase=Phase.ROLLED_BACK)
        write_entry(pending, entry)
    for folder in {os.path.dirname(slot) for slot in slots if os.path.isdir(os.path.dirname(slot))}:
        for name in os.listdir(folder):
            _into_trash(f"{folder}/{name}", f"{pending}/{name}")
        os.rmdir(folder)
    os.rename(pending, f"{trash}/{entry.id}")
    return entry


def _refuse_missing_roots(entry: JournalEntry, pending: str, roots: Collection[str]) -> None:
    """Raise if a work folder is in a root that is missing, as it may hold what the command replaced."""
    above = {step for move in entry.moves for step in path_and_parents(os.path.dirname(move.place))}
    for root in sorted(above.intersection(roots)):
        if not os.path.isdir(root):
            message = f"`{entry.command}` was cut off, and waits for {tilde(root)}, which is missing."
            remedy = "Mount or restore it. If it is gone for good, make an empty folder there."
            raise SkilldError("interrupted", pending, message, remedy)


def _into_trash(content: str, destination: str) -> None:
    """Move a slot's content to the trash, by a copy if that is on another file system.

    It is safe to repeat.
    """
    if not os.path.lexists(destination):
        try:
            _rename(os.rename, content, destination)
            return
        except OSError as failure:
            if failure.errno != errno.EXDEV:
                raise
        trees.erase(f"{destination}.part")
        trees.copy(content, f"{destination}.part")
        trees.flush([f"{destination}.part"])
        os.rename(f"{destination}.part", destination)
    trees.erase(content)  # the trash has all of it
