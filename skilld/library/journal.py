"""Reads, writes and prunes the journal.

The journal is the trash folder. Each command has a folder there, with `entry.json` and with everything that
the command replaced.
"""

import json
import os
import time
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import suppress
from enum import StrEnum
from typing import Any, NamedTuple, TypeVar

from skilld.catalog.installed import Entries, decode_installed, encode_installed
from skilld.catalog.lockformat import LockEntry, decode_entry
from skilld.catalog.losses import Loss, decode_losses, encode_losses
from skilld.problems import SkilldError, reason
from skilld.system.ages import Clock
from skilld.system.files import read_file, walk, write_file
from skilld.system.paths import PENDING, real_path, tilde
from skilld.system.relocation import Home, Relocation
from skilld.system.statefile import StateFile, expect, expect_name, expect_time, too_new
from skilld.system.trees import erase
from skilld.text import quote

T = TypeVar("T")

VERSION = 1
SAFE_DAYS = 30  # a younger entry is never removed
LAST_DAY = 90  # an older entry is always removed
ROOM = 500 << 20  # bytes, for the entries between those two ages
_DAY = 86400


class Phase(StrEnum):
    """How far a command has got."""

    PREPARING = "preparing"  # only copies have been made
    MOVING = "moving"  # some of the renames may have been made
    DONE = "done"
    ROLLED_BACK = "rolled-back"


class Move(NamedTuple):
    """The record of one step: which path it changes, and whether there is content before and after."""

    place: str
    had_old: bool
    has_new: bool
    # The inode numbers of the old and the new content, by which recovery tells how far the move got.
    old: int = 0
    new: int = 0


class JournalEntry(NamedTuple):
    """The record of one command. Its fields, and those of `Move`, are the keys of `entry.json`."""

    id: str
    command: str
    at: float
    phase: Phase
    moves: tuple[Move, ...]
    undoes: str | None = None  # the id of the entry that it took back


class BeforeCommand(NamedTuple):
    """What the state said, before a command, about the skills that it changed."""

    installed: Mapping[str, LockEntry | None] = {}  # what each folder was installed from
    losses: tuple[Loss, ...] = ()
    locked: tuple[str, ...] = ()  # the folders whose entries in a lock file it changed


class AfterCommand(NamedTuple):
    """What the state is to say once a command is done."""

    installed: Entries
    losses: tuple[Loss, ...] = ()  # to add to the stored ones
    not_to_adopt: tuple[str, ...] = ()  # the names to add to that list


def write_entry(folder: str, entry: JournalEntry) -> None:
    moves = [move._asdict() for move in entry.moves]
    content = {"version": VERSION, **entry._asdict(), "moves": moves, "home": Home.present()}
    write_file(f"{folder}/entry.json", json.dumps(content, indent=2).encode() + b"\n")


def read_entry(folder: str) -> JournalEntry | None:
    """Return the entry in this folder, or None if it is missing or damaged.

    The folder of such an entry is never pruned: it stays until somebody removes it.
    """
    path = f"{folder}/entry.json"
    with suppress(OSError, ValueError, TypeError, LookupError, RecursionError):
        content = json.loads(read_file(path))
        if content["version"] > VERSION:
            raise too_new(path, content["version"])
        moves = tuple(map(_decode_move, content["moves"]))
        moves = _relocated(moves, _relocation_since(content, folder))
        return JournalEntry(
            id=expect_name(content["id"]),
            command=str(content["command"]),
            at=expect_time(content["at"]),
            phase=Phase(content["phase"]),
            moves=moves,
            undoes=None if content["undoes"] is None else expect_name(content["undoes"]),
        )
    return None


def before_command(trash: str, entry_id: str) -> StateFile[BeforeCommand]:
    """Return the file in a command's folder that has what `undo` needs besides the files."""

    def decode(content: dict[str, Any]) -> BeforeCommand:
        installed = {name: row and decode_entry(name, row) for name, row in content["skills"].items()}
        locked = tuple(map(expect_name, content.get("locked", ())))
        return BeforeCommand(installed, decode_losses(content), locked)

    def encode(before: BeforeCommand) -> dict[str, Any]:
        rows = {name: entry and entry.to_row() for name, entry in before.installed.items()}
        return {"skills": rows, "locked": before.locked, **encode_losses(before.losses)}

    folder = entry_id if os.path.isdir(f"{trash}/{entry_id}") else PENDING  # until the entry is filed
    return _file_that_follows_the_home(f"{trash}/{folder}", "before.json", BeforeCommand(), decode, encode)


def after_command(trash: str) -> StateFile[AfterCommand | None]:
    """Return the pending command's file that says how to update the state. It goes once that is done."""

    def decode(content: dict[str, Any]) -> AfterCommand:
        not_to_adopt = tuple(map(expect_name, content["not_to_adopt"]))
        return AfterCommand(decode_installed(content), decode_losses(content), not_to_adopt)

    def encode(after: AfterCommand | None) -> dict[str, Any]:
        installed, losses, not_to_adopt = after or AfterCommand({})
        return {**encode_installed(installed), **encode_losses(losses), "not_to_adopt": not_to_adopt}

    return _file_that_follows_the_home(f"{trash}/{PENDING}", "after.json", None, decode, encode)


def _file_that_follows_the_home(
    folder: str,
    name: str,
    empty: T,
    decode: Callable[[dict[str, Any]], T],
    encode: Callable[[T], dict[str, Any]],
) -> StateFile[T]:
    """Return a file in a command's folder that records its home, and follows if that home is moved."""

    def follow(content: dict[str, Any]) -> dict[str, Any]:
        relocation = _relocation_since(content, folder)
        return relocation.follow_all(content) if relocation else content

    return StateFile(
        f"{folder}/{name}",
        version=1,
        empty=empty,
        decode=decode,
        encode=lambda value: {**encode(value), "home": Home.present()},
        adjust=follow,
    )


def _relocation_since(content: dict[str, Any], folder: str) -> Relocation | None:
    """Return how the home has moved since a file in this command's folder was written, if the file says."""
    if "home" not in content:
        return None
    data = real_path(f"{folder}/../..")
    return Relocation.since(Home(*map(expect_name, content["home"])), [data])


def _relocated(moves: tuple[Move, ...], relocation: Relocation | None) -> tuple[Move, ...]:
    """Return the moves with their paths in the present home, if the home has moved."""
    if relocation is None:
        return moves
    return tuple(move._replace(place=relocation.follow(move.place, is_real=True)) for move in moves)


def record_home(trash: str, relocation: Relocation | None, folders: Collection[str]) -> None:
    """Write the present home into every entry, as those of version 0.1.0 do not say which was theirs.

    If the state knows of no move, the entry's own paths may show one. `folders` are those in use today.
    """
    for name in (*_entry_names(trash), PENDING):
        with suppress(OSError, SkilldError):
            if entry := read_entry(f"{trash}/{name}"):
                moves = _relocated(entry.moves, relocation)
                moves = _relocated(moves, Relocation.implied_by([move.place for move in moves], folders))
                write_entry(f"{trash}/{name}", entry._replace(moves=moves))


def _decode_move(content: dict[str, Any]) -> Move:
    return Move(
        place=expect_name(content["place"]),
        had_old=bool(content["had_old"]),
        has_new=bool(content["has_new"]),
        old=expect(content["old"], int),
        new=expect(content["new"], int),
    )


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


def next_to_undo(trash: str) -> JournalEntry | None:
    """Return the last command that is not undone yet. Raise if a later entry cannot be read."""
    undone: set[str] = set()
    for name in reversed(_entry_names(trash)):
        entry = read_entry(f"{trash}/{name}")
        if entry is None or entry.id != name:
            raise _unreadable_entry(f"{trash}/{name}")
        if entry.phase is Phase.DONE and entry.undoes:
            undone.add(entry.undoes)
        elif entry.phase is Phase.DONE and entry.id not in undone:
            return entry
    return None


def _unreadable_entry(folder: str) -> SkilldError:
    """Return the error for an entry that cannot be read, with the commands that get past it."""
    trash, name = os.path.split(folder)
    shown, aside = quote(tilde(folder)), quote(tilde(f"{trash}/kept-{name}"))
    fault, remedy = "is damaged", ""
    try:
        read_file(f"{folder}/entry.json")
    except PermissionError as failure:
        fault = f"cannot be read ({reason(failure)}), as when it was made under sudo"
        remedy = f'Make it yours:  sudo chown -R "$(id -u)" {shown}    '
    except OSError:
        pass
    return SkilldError(
        "journal-unreadable",
        folder,
        f"The journal entry {tilde(folder)} {fault}, so skilld cannot tell what the last command was.",
        f"{remedy}To pass over it, and keep what it holds:  mv {shown} {aside}",
    )


def prune(trash: str, clock: Clock) -> None:
    """Remove the entries that are too old, or that are past the safe days and take too much room.

    The oldest go first, so that an undo is never removed before the command that it undid.
    """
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
    erase(f"{trash}/expired")
    os.rename(f"{trash}/{entry_id}", f"{trash}/expired")
    erase(f"{trash}/expired")


def _size(top: str) -> int:
    return sum(os.lstat(f"{folder}/{name}").st_size for folder, _, names in walk(top) for name in names)
