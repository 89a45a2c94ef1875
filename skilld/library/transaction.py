"""Puts files and folders in place, all or nothing, and what they replace in the trash.

Everything new is first copied to a work folder beside its place, so that each change is one rename. The
record is written before the first of them. After a failure or a kill, `recover` reads it and either takes
the renames back or finishes the tidying. Nothing of the user's is ever deleted, only moved.
"""

import errno
import os
import stat
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple

from skilld.library import trees
from skilld.library.journal import JournalEntry, Move, Phase, next_id, prune, read_entry, write_entry
from skilld.problems import SkilldError, reason
from skilld.system import renames
from skilld.system.files import make_private_folder, read_if_there
from skilld.system.paths import PENDING, tilde
from skilld.text import quote

ANYTHING = "anything"


class Step(NamedTuple):
    place: str  # its folder is a real path
    expected: str | None  # the digest of what is there now; None for nothing; or ANYTHING
    new: str | None  # what to copy there
    relink: tuple[str, ...] | None = None  # fix its links, as if these paths too were going


def replacing(place: str, new: str | None) -> Step:
    """Return the step that moves what is at `place` to the trash, and puts a copy of `new` there."""
    refuse_foreign_folders(place)
    return Step(place, trees.digest(place), new)


def refuse_foreign_folders(path: str) -> None:
    """Raise if anything at this path could not be moved to the trash, or later be removed from it."""
    try:
        status = os.lstat(path)
    except (FileNotFoundError, NotADirectoryError):
        return
    if stat.S_ISDIR(status.st_mode):
        # A folder of one's own can be made writable for the move.
        needed = os.R_OK | os.X_OK | (0 if status.st_uid == os.geteuid() else os.W_OK)
    else:
        needed = os.R_OK if stat.S_ISREG(status.st_mode) else 0
    if needed and not os.access(path, needed):
        shown = quote(tilde(path))
        if status.st_uid == os.geteuid():
            fault, remedy = "cannot be read", f"Open it to yourself:  chmod -R u+rX {shown}"
        else:
            fault, remedy = "belongs to another user", f'Make it yours:  sudo chown -R "$(id -u)" {shown}'
        message = f"{tilde(path)} {fault}, so it cannot go to the trash. Nothing was changed."
        raise SkilldError("not-yours", path, message, remedy)
    for name in os.listdir(path) if stat.S_ISDIR(status.st_mode) else ():
        refuse_foreign_folders(f"{path}/{name}")


def carry_out(trash: str, command: str, steps: Sequence[Step], undoes: str | None = None) -> JournalEntry:
    """The caller holds the lock."""
    recover(trash)
    for step in steps:
        refuse_foreign_folders(step.place)
    moves = tuple(Move(step.place, os.path.lexists(step.place), step.new is not None) for step in steps)
    entry = JournalEntry(next_id(trash), command, time.time(), Phase.PREPARING, moves, undoes)
    pending = f"{trash}/{PENDING}"
    try:
        make_private_folder(trash)
        write_entry(pending, entry)
        entry = _prepare(entry, steps)
        write_entry(pending, entry)
        for number, move in enumerate(entry.moves):
            _forward(move, _slot(entry, number))
        write_entry(pending, entry := entry._replace(phase=Phase.DONE))
    except BaseException as failure:
        recover(trash)
        if not isinstance(failure, OSError):
            raise
        subject = os.fsdecode(failure.filename or trash)
        message = f"Nothing was changed, as {tilde(subject)} failed: {reason(failure)}."
        raise SkilldError("not-done", subject, message, "Fix that, and run the command again.") from failure
    with suppress(SkilldError, OSError):  # it is done; the next pass reports and retries the tidying
        recover(trash)
        prune(trash)
    return entry


def _slot(entry: JournalEntry, number: int) -> str:
    return f"{os.path.dirname(entry.moves[number].place)}/.skilld-work-{entry.id}/{number}"


def _inode(path: str) -> int:
    with suppress(FileNotFoundError, NotADirectoryError):
        return os.lstat(path).st_ino
    return 0


def _prepare(entry: JournalEntry, steps: Sequence[Step]) -> JournalEntry:
    going = [step.place for step in steps if step.new is None]
    for number, step in enumerate(steps):
        os.makedirs(os.path.dirname(_slot(entry, number)), exist_ok=True)
        if step.new is not None:
            trees.copy(
                step.new, _slot(entry, number), None if step.relink is None else {*going, *step.relink}
            )
    moves = []
    for number, step in enumerate(steps):  # after the copying, which can take a while
        old = _inode(step.place)
        if step.expected != ANYTHING and step.expected != (trees.digest(step.place) if old else None):
            message = f"{tilde(step.place)} has changed since it was shown to you, so nothing was done."
            raise SkilldError("changed-meanwhile", step.place, message, "Run the command again.")
        moves.append(Move(step.place, bool(old), step.new is not None, old, _inode(_slot(entry, number))))
    return entry._replace(phase=Phase.MOVING, moves=tuple(moves))


def _forward(move: Move, slot: str) -> None:
    """Afterwards the new thing is in its place, and the old one in the slot."""
    if move.had_old and move.has_new:
        if not _rename(renames.exchange, slot, move.place):
            _rename(renames.move, move.place, f"{slot}.old")
            _rename(renames.move, slot, move.place)
            _rename(renames.move, f"{slot}.old", slot)
    elif move.has_new:
        _rename(renames.move, slot, move.place)
    elif move.had_old:
        _rename(renames.move, move.place, slot)


def _backward(move: Move, slot: str) -> None:
    unplaced = move.has_new and _inode(slot) == move.new
    if unplaced:
        trees.erase(slot)  # our own copy
    # Without a rename that refuses to replace, a file is for a moment both in its slot and in its place.
    there = _inode(move.place)
    if move.has_new and there not in (0, move.old) and (there == move.new or not unplaced):
        # Whatever is there goes to the trash, not away: after a kill somebody may have edited it.
        _rename(renames.move, move.place, f"{slot}.new")
    for held in (f"{slot}.old", slot):
        if move.had_old and os.path.lexists(held):
            with suppress(FileExistsError):
                _rename(renames.move, held, move.place)


def _rename(how: Callable[[str, str], bool | None], one: str, other: str) -> bool | None:
    """A folder can change its parent only while it is writable itself."""
    statuses = [os.lstat(path) for path in (one, other) if os.path.lexists(path)]
    closed = [
        (os.open(path, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW), stat.S_IMODE(status.st_mode))
        for path, status in zip((one, other), statuses, strict=False)
        if stat.S_ISDIR(status.st_mode) and not os.access(path, os.W_OK)
    ]
    try:
        for descriptor, mode in closed:
            os.fchmod(descriptor, mode | stat.S_IWUSR)
        return how(one, other)
    finally:
        for descriptor, mode in closed:
            with suppress(OSError):
                os.fchmod(descriptor, mode)
            os.close(descriptor)


def recover(trash: str) -> JournalEntry | None:
    """Settle the command that is under way, if there is one. The caller holds the lock."""
    pending = f"{trash}/{PENDING}"
    if not os.path.lexists(pending):
        return None
    try:
        return _settle(trash, pending)
    except OSError as failure:
        subject = os.fsdecode(failure.filename or pending)
        message = f"An interrupted command cannot be settled, as {tilde(subject)} failed: {reason(failure)}."
        raise SkilldError(
            "interrupted", pending, message, "Nothing is lost. Fix that, then:  skilld sync"
        ) from failure


def _settle(trash: str, pending: str) -> JournalEntry | None:
    entry = read_entry(pending)
    if entry is None:
        read_if_there(f"{pending}/entry.json")  # one that may not be read is not known to be damaged
        if set(os.listdir(pending)) <= {".entry.json.skilld-draft"}:
            trees.erase(pending)
        else:
            os.rename(pending, f"{trash}/{next_id(trash)}-damaged")
        return None
    slots = [_slot(entry, number) for number in range(len(entry.moves))]
    if entry.phase is Phase.PREPARING:
        for folder in {os.path.dirname(slot) for slot in slots}:
            trees.erase(folder)
        trees.erase(pending)
        return entry._replace(phase=Phase.ROLLED_BACK)
    if entry.phase is Phase.MOVING:
        for move, slot in reversed(list(zip(entry.moves, slots, strict=True))):
            _backward(move, slot)
        write_entry(pending, entry := entry._replace(phase=Phase.ROLLED_BACK))
    for folder in {os.path.dirname(slot) for slot in slots if os.path.isdir(os.path.dirname(slot))}:
        for name in os.listdir(folder):
            _into_trash(f"{folder}/{name}", f"{pending}/{name}")
        os.rmdir(folder)
    os.rename(pending, f"{trash}/{entry.id}")
    return entry


def _into_trash(held: str, kept: str) -> None:
    if not os.path.lexists(kept):
        try:
            _rename(os.rename, held, kept)
            return
        except OSError as failure:
            if failure.errno != errno.EXDEV:
                raise
        trees.erase(f"{kept}.part")
        trees.copy(held, f"{kept}.part")
        os.rename(f"{kept}.part", kept)
    trees.erase(held)  # the trash has all of it
