"""The trash, in which each command has a folder with its record and with all that it replaced."""

import json
import os
import time
from collections.abc import Collection, Iterator
from contextlib import suppress
from enum import StrEnum
from typing import Any, NamedTuple

from skilld.library.trees import erase
from skilld.problems import SkilldError, reason
from skilld.system.files import read_file, write_file
from skilld.system.paths import PENDING, tilde
from skilld.system.relocation import Home, Relocation
from skilld.system.statefile import expect, expect_name, expect_time, too_new
from skilld.text import quote

VERSION = 1
SAFE_DAYS = 30
LAST_DAY = 90
ROOM = 500 << 20  # beyond the safe days


class Phase(StrEnum):
    PREPARING = "preparing"  # only copies have been made
    MOVING = "moving"
    DONE = "done"
    ROLLED_BACK = "rolled-back"


class Move(NamedTuple):
    place: str
    had_old: bool
    has_new: bool
    # Inode numbers, by which recovery tells how far a move had come.
    old: int = 0
    new: int = 0


class JournalEntry(NamedTuple):
    id: str
    command: str
    at: float
    phase: Phase
    moves: tuple[Move, ...]
    undoes: str | None = None


def write_entry(folder: str, entry: JournalEntry) -> None:
    moves = [move._asdict() for move in entry.moves]
    content = {"version": VERSION, **entry._asdict(), "moves": moves, "home": Home.present()}
    write_file(f"{folder}/entry.json", json.dumps(content, indent=2).encode() + b"\n")


def read_entry(folder: str) -> JournalEntry | None:
    """None if the record is missing or damaged. What the folder holds then stays until somebody clears it."""
    path = f"{folder}/entry.json"
    with suppress(OSError, ValueError, TypeError, LookupError, RecursionError):
        content = json.loads(read_file(path))
        if content["version"] > VERSION:
            raise too_new(path, content["version"])
        moves = tuple(map(_move, content["moves"]))
        if "home" in content:
            written_in = Home(*map(expect_name, content["home"]))
            data = os.path.realpath(f"{folder}/../..")
            moves = _followed(moves, Relocation.since(written_in, [data]))
        return JournalEntry(
            expect_name(content["id"]),
            str(content["command"]),
            expect_time(content["at"]),
            Phase(content["phase"]),
            moves,
            None if content["undoes"] is None else expect_name(content["undoes"]),
        )
    return None


def _followed(moves: tuple[Move, ...], relocation: Relocation | None) -> tuple[Move, ...]:
    if relocation is None:
        return moves
    return tuple(move._replace(place=relocation.follow(move.place, is_real=True)) for move in moves)


def record_home(trash: str, relocation: Relocation | None, folders: Collection[str]) -> None:
    """Write the present home into every entry, as those of version 0.1.0 do not say which was theirs.

    If the state knows of no move, the entry's own paths may show one. `folders` are those in use today.
    """
    for name in (*_names(trash), PENDING):
        with suppress(OSError, SkilldError):
            if entry := read_entry(f"{trash}/{name}"):
                moves = _followed(entry.moves, relocation)
                moves = _followed(moves, Relocation.implied_by([move.place for move in moves], folders))
                write_entry(f"{trash}/{name}", entry._replace(moves=moves))


def _move(content: dict[str, Any]) -> Move:
    return Move(
        expect_name(content["place"]),
        bool(content["had_old"]),
        bool(content["has_new"]),
        expect(content["old"], int),
        expect(content["new"], int),
    )


def _names(trash: str) -> list[str]:
    with suppress(FileNotFoundError):
        return sorted(name for name in os.listdir(trash) if name.partition("-")[0].isdecimal())
    return []


def entries(trash: str) -> Iterator[JournalEntry]:
    """Newest first."""
    for name in reversed(_names(trash)):
        if (entry := read_entry(f"{trash}/{name}")) and entry.id == name:
            yield entry


def next_id(trash: str) -> str:
    """Numbered, so that the order holds whatever the clock does."""
    number = max((int(name.partition("-")[0]) for name in _names(trash)), default=0) + 1
    return f"{number:06d}-{time.strftime('%Y%m%dT%H%M%S')}"


def unreadable(trash: str) -> list[str]:
    """Return the names of the entries that cannot be read or are damaged, newest first."""
    return sorted(set(_names(trash)) - {entry.id for entry in entries(trash)}, reverse=True)


def next_to_undo(trash: str) -> JournalEntry | None:
    """Return the last command that is not undone yet. It raises if a later entry cannot be read."""
    undone: set[str] = set()
    for name in reversed(_names(trash)):
        entry = read_entry(f"{trash}/{name}")
        if entry is None or entry.id != name:
            raise _unreadable_entry(f"{trash}/{name}")
        if entry.phase is Phase.DONE and entry.undoes:
            undone.add(entry.undoes)
        elif entry.phase is Phase.DONE and entry.id not in undone:
            return entry
    return None


def _unreadable_entry(folder: str) -> SkilldError:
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


def prune(trash: str) -> None:
    """Oldest first, so that an undo is never dropped before the command that it undid."""
    oldest_first = list(entries(trash))[::-1]
    aged = [entry for entry in oldest_first if time.time() - entry.at > SAFE_DAYS * 86400]
    sizes = {entry.id: _size(f"{trash}/{entry.id}") for entry in aged}
    for entry in oldest_first:
        if entry.id not in sizes or (
            time.time() - entry.at < LAST_DAY * 86400 and sum(sizes.values()) <= ROOM
        ):
            return
        del sizes[entry.id]
        # In one step first: half an entry could be undone wrongly.
        erase(f"{trash}/expired")
        os.rename(f"{trash}/{entry.id}", f"{trash}/expired")
        erase(f"{trash}/expired")


def _size(top: str) -> int:
    return sum(os.lstat(f"{folder}/{name}").st_size for folder, _, names in os.walk(top) for name in names)
