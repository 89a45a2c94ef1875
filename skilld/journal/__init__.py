"""Reads, writes and prunes the journal.

The journal is the trash folder. Each operation has a folder there, with `entry.json` and with everything
that its steps replaced.
"""

import json
import os
import time
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from enum import StrEnum
from itertools import takewhile
from typing import Annotated, Any, NamedTuple, TypeVar

from skilld.base import migrations
from skilld.base.clock import Clock
from skilld.base.codec import Mark, Name, Time, decode, encode
from skilld.base.files import read_file, walk, write_file
from skilld.base.paths import LOCK_FILE, PENDING, real_path, tilde
from skilld.base.problems import Remedy, Shell, SkilldError, reason
from skilld.base.relocation import Home, Relocation
from skilld.base.statefile import READ_ERRORS, VERSION, StateFile, parse_versioned
from skilld.base.text import quote
from skilld.base.trees import erase
from skilld.journal.keys import KeyedChange, KeyedFile
from skilld.skills import renames
from skilld.skills.lock_file import read_lock_file
from skilld.skills.losses import Loss

T = TypeVar("T")

SAFE_DAYS = 30  # a younger entry is never removed
LAST_DAY = 90  # an older entry is always removed
ROOM = 500 << 20  # bytes, for the entries between those two ages
_DAY = 86400
_MOST_PASSES = 100  # whose moves one entry notes


class Phase(StrEnum):
    """How far an operation has got."""

    PREPARING = "preparing"  # only copies have been made
    MOVING = "moving"  # some of the renames and keyed changes may have been made
    DONE = "done"
    ROLLED_BACK = "rolled-back"


class Move(NamedTuple):
    """The record of one step: which path it changes, and whether there is content before and after."""

    place: Name
    had_old: bool
    has_new: bool
    # The inode numbers of the old and the new content, by which recovery tells how far the move got.
    old: int = 0
    new: int = 0


class JournalEntry(NamedTuple):
    """The record of one operation. Its fields are the keys of `entry.json`."""

    id: Name
    command: str
    at: Time
    phase: Phase
    moves: tuple[Move, ...]
    undoes: Name | None = None  # the id of the entry that it took back
    changes: tuple[KeyedChange, ...] = ()
    losses: tuple[Loss, ...] = ()  # of its skills, which count as lost again once it is undone
    is_final: bool = False  # it only marks a change that cannot be undone
    adopts: bool = False  # once it is undone, automatic adoption leaves its skills alone
    # The skills that were renamed or moved between this entry and the next, pass by pass.
    moved_since: Annotated[tuple[renames.Moves, ...], Mark.SPARSE] = ()


def write_entry(folder: str, entry: JournalEntry) -> None:
    content = {"version": VERSION, **encode(entry), "home": Home.present()}
    write_file(f"{folder}/entry.json", json.dumps(content, indent=2).encode() + b"\n")


def read_entry(folder: str) -> JournalEntry | None:
    """Return the entry in this folder, or None if it is missing or damaged.

    The folder of such an entry is never pruned: it stays until somebody removes it.
    """
    path = f"{folder}/entry.json"
    with suppress(*READ_ERRORS):
        content = migrations.upgraded("entry.json", parse_versioned(read_file(path), path))
        return _relocated(decode(JournalEntry, content, defaults=False), _relocation_since(content, folder))
    return None


def add_final_entry(trash: str, command: str) -> None:
    """Mark a change that cannot be undone. The caller holds the lock, and no operation is pending."""
    entry = JournalEntry(next_id(trash), command, time.time(), Phase.DONE, moves=(), is_final=True)
    write_entry(f"{trash}/{PENDING}", entry)
    os.rename(f"{trash}/{PENDING}", f"{trash}/{entry.id}")


def note_moves(trash: str, moves: renames.Moves) -> None:
    """Add a pass's moves to the newest entry, so that undo finds those skills. The caller holds the lock."""
    bare = tuple(
        renames.Move(old._replace(description=""), new._replace(description=""), verdict)
        for old, new, verdict in moves
    )
    with suppress(SkilldError, OSError):  # an undo then says that the skill is no longer there
        if entry := next(entries(trash), None):
            write_entry(
                f"{trash}/{entry.id}", entry._replace(moved_since=(*entry.moved_since, bare)[-_MOST_PASSES:])
            )


def moves_since(trash: str, first: JournalEntry) -> list[renames.Moves]:
    """Return the moves that the passes have seen since this entry, oldest first."""
    later = list(takewhile(lambda each: each.id >= first.id, entries(trash)))
    return [moves for entry in reversed(later) for moves in entry.moved_since]


def with_changes_of_release(trash: str, entry: JournalEntry, lock_file: str) -> JournalEntry:
    """Return the entry with the keyed changes and the losses that an earlier release has kept beside it."""
    folder, lock_files = f"{trash}/{entry.id}", []
    with suppress(*READ_ERRORS):
        before = _file_of_release(folder, "before.json")
        for number, move in enumerate(entry.moves):
            if is_lock_file(move.place, lock_file):
                with suppress(SkilldError):  # a file that is not valid is brought back as a whole
                    then, now = (read_lock_file(path)[0] for path in (f"{folder}/{number}", move.place))
                    lock_files.append((then["skills"], now["skills"]))
        changes = decode(tuple[KeyedChange, ...], list(migrations.changes_from_before(before, lock_files)))
        return entry._replace(changes=changes, losses=decode(tuple[Loss, ...], before["losses"]))
    return entry


def changes_left_by_release(trash: str) -> tuple[KeyedChange, ...]:
    """Return what is still to be made if an earlier release was killed just before the end of a command."""
    with suppress(*READ_ERRORS):
        after = _file_of_release(f"{trash}/{PENDING}", "after.json")
        return decode(tuple[KeyedChange, ...], list(migrations.changes_from_after(after, time.time())))
    return ()


def _file_of_release(folder: str, name: str) -> dict[str, Any]:
    content: dict[str, Any] = json.loads(read_file(f"{folder}/{name}"))
    relocation = _relocation_since(content, folder)
    return relocation.follow_all(content) if relocation else content


def is_lock_file(place: str, managed_lock_file: str) -> bool:
    return place == managed_lock_file or place.endswith(f"/{LOCK_FILE}")


def losses_returning(losses: Iterable[Loss], after: float) -> Iterator[KeyedChange]:
    """Yield the changes that open these losses again, as seen so late that no removal explains them."""
    for loss in losses:
        yield KeyedChange(
            KeyedFile.LOSSES, ("losses", loss.path), None, encode(loss._replace(seen=after + 0.001))
        )


def _relocation_since(content: dict[str, Any], folder: str) -> Relocation | None:
    """Return how the home has moved since a file in this command's folder was written, if the file says."""
    if "home" not in content:
        return None
    data = real_path(f"{folder}/../..")
    return Relocation.since(Home(*decode(tuple[Name, Name], content["home"])), [data])


def _relocated(entry: JournalEntry, relocation: Relocation | None) -> JournalEntry:
    """Return the entry with its paths in the present home, if the home has moved."""
    if relocation is None:
        return entry

    def follow(kind: type[T], value: T) -> T:
        return decode(kind, relocation.follow_all(encode(value, kind)))

    return entry._replace(
        moves=tuple(move._replace(place=relocation.follow(move.place, is_real=True)) for move in entry.moves),
        # The state follows a moved home. The files that machines share stay as they are.
        changes=tuple(
            each if each.file in (KeyedFile.IN_LOCK_FILE, KeyedFile.POLICY) else follow(KeyedChange, each)
            for each in entry.changes
        ),
        losses=tuple(follow(Loss, each) for each in entry.losses),
        moved_since=follow(tuple[renames.Moves, ...], entry.moved_since),
    )


def record_home(trash: str, relocation: Relocation | None, folders: Collection[str]) -> None:
    """Write the present home into every entry, as those of version 0.1.0 do not say which was theirs.

    If the state knows of no move, the entry's own paths may show one. `folders` are those in use today.
    """
    for name in (*_entry_names(trash), PENDING):
        with suppress(OSError, SkilldError):
            if entry := read_entry(f"{trash}/{name}"):
                entry = _relocated(entry, relocation)
                implied = migrations.move_shown_by([move.place for move in entry.moves], folders)
                write_entry(f"{trash}/{name}", _relocated(entry, implied))


def _entry_names(trash: str) -> list[str]:
    """Return the names of the numbered folders in the trash, oldest first."""
    with suppress(FileNotFoundError):
        return sorted(name for name in os.listdir(trash) if name.partition("-")[0].isdecimal())
    return []


def entries(trash: str) -> Iterator[JournalEntry]:
    """Yield the entries that can be read, newest first."""
    for name in reversed(_entry_names(trash)):
        if (entry := read_entry(f"{trash}/{name}")) and entry.id == name:
            yield entry


def next_id(trash: str) -> str:
    """Return the id for a new entry.

    It starts with a number, so that the order holds whatever the clock does.
    """
    number = max((int(name.partition("-")[0]) for name in _entry_names(trash)), default=0) + 1
    return f"{number:06d}-{time.strftime('%Y%m%dT%H%M%S')}"


def unreadable(trash: str) -> list[str]:
    """Return the names of the entries that cannot be read or are damaged, newest first."""
    return sorted(set(_entry_names(trash)) - {entry.id for entry in entries(trash)}, reverse=True)


def undone_ids(among: Iterable[JournalEntry]) -> set[str]:
    return {entry.undoes for entry in among if entry.undoes and entry.phase is Phase.DONE}


def ever_undone(trash: str) -> set[str]:
    """Return the ids of all operations that were undone, also by an entry that has been erased since."""
    return undone_ids(entries(trash)).union(_undone_earlier(trash).load_or_empty())


def _undone_earlier(trash: str) -> StateFile[tuple[str, ...]]:
    return StateFile(f"{trash}/undone.json", tuple[str, ...], empty=(), key="ids")


class NextUndo(NamedTuple):
    entry: JournalEntry | None  # the last operation that is not undone yet
    later: tuple[str, ...]  # the commands since then that cannot be undone


def next_to_undo(trash: str) -> NextUndo:
    """Find what `undo` takes back. Raise if a later entry cannot be read."""
    undone: set[str] = set()
    later: list[str] = []
    for name in reversed(_entry_names(trash)):
        entry = read_entry(f"{trash}/{name}")
        if entry is None or entry.id != name:
            raise _unreadable_entry(f"{trash}/{name}")
        if entry.phase is not Phase.DONE or entry.id in undone:
            continue
        if entry.undoes:
            undone.add(entry.undoes)
        elif entry.is_final:
            later.insert(0, entry.command)
        else:
            return NextUndo(entry, tuple(dict.fromkeys(later)))
    return NextUndo(None, ())


def _unreadable_entry(folder: str) -> SkilldError:
    """Return the error for an entry that cannot be read, with the commands that get past it."""
    trash, name = os.path.split(folder)
    shown, aside = quote(tilde(folder)), quote(tilde(f"{trash}/kept-{name}"))
    fault, remedy = "is damaged", Remedy()
    try:
        read_file(f"{folder}/entry.json")
    except PermissionError as failure:
        fault = f"cannot be read ({reason(failure)}), as when it was made under sudo"
        remedy = Remedy("Make it yours", Shell(f'sudo chown -R "$(id -u)" {shown}'))
    except OSError:
        pass
    return SkilldError(
        "journal-unreadable",
        folder,
        f"The journal entry {tilde(folder)} {fault}, so skilld cannot tell what the last command was.",
        Remedy(remedy, "To pass over it, and keep what it holds", Shell(f"mv {shown} {aside}")),
    )


def prune(trash: str, clock: Clock) -> None:
    """Remove the entries that are too old, or that are past the safe days and take too much room.

    The oldest go first, so that an undo is never removed before the command that it undid.
    """
    oldest = next((read_entry(f"{trash}/{name}") for name in _entry_names(trash)), None)
    if oldest and 0 <= clock.now - oldest.at <= SAFE_DAYS * _DAY:
        return  # which saves each quick command the reading of every entry
    oldest_first = list(entries(trash))[::-1]
    ages = zip(oldest_first, clock.ages([entry.at for entry in oldest_first]), strict=True)
    removable = {entry.id: age for entry, age in ages if age > SAFE_DAYS * _DAY}
    sizes = {entry_id: _size(f"{trash}/{entry_id}") for entry_id in removable}
    for entry_id, age in removable.items():
        if age < LAST_DAY * _DAY and sum(sizes.values()) <= ROOM:
            return
        del sizes[entry_id]
        remove(trash, entry_id)


def remove(trash: str, entry_id: str) -> None:
    """Erase an entry. It is renamed first, as a half-erased one could be undone wrongly."""
    if (entry := read_entry(f"{trash}/{entry_id}")) and (undone := undone_ids([entry])):
        with suppress(SkilldError):  # a full disk must not keep the trash from shrinking
            file = _undone_earlier(trash)
            file.save((*file.load(), *undone))
    erase(f"{trash}/expired")
    os.rename(f"{trash}/{entry_id}", f"{trash}/expired")
    erase(f"{trash}/expired")


def _size(top: str) -> int:
    return sum(os.lstat(f"{folder}/{name}").st_size for folder, _, names in walk(top) for name in names)
