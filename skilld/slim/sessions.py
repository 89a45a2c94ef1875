"""Reads one conversation record for its uses of skills. Nothing else that was said is kept."""

import hashlib
import json
import os
import re
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from typing import BinaryIO, NamedTuple
from urllib.parse import quote

from skilld.agents.records import Database, Records
from skilld.clock import parse_time

LONGEST_LINE = 4 << 20  # a longer one holds a pasted file or an image
_EDGE = 4096
# Inside a message's text the quotes would be escaped, so these match only the record's own keys.
_TIME = re.compile(rb'"(?:timestamp|startTime)": ?"(\d{4}-[\d:.TZ+-]{15,30})"')
_FOLDER = re.compile(rb'"cwd": ?("/(?:[^"\\]|\\.){0,1000}")')
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")


class Use(NamedTuple):
    # Hashes. What stands as the name is whatever the model or the user put there, which may be anything.
    skill: str
    at: float | None
    id: str  # empty if the call has none


def hashed(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:12]


class Session(NamedTuple):
    agent: str
    id: str
    project: str | None = None
    first: float | None = None
    last: float | None = None
    uses: tuple[Use, ...] = ()
    damaged: int = 0  # lines that might have held a use, and could not be read
    offset: int = 0  # how far the file has been read
    edges: str = ""  # a hash of both ends of that part, to tell a file that grew from one that was replaced


def _edges(file: BinaryIO, offset: int) -> str:
    size = min(_EDGE, offset)
    return hashlib.sha256(
        b"".join(os.pread(file.fileno(), size, start) for start in (0, offset - size))
    ).hexdigest()[:16]


def _session_id(path: str) -> str:
    folder, name = os.path.split(path.removesuffix(".jsonl"))
    name = os.path.basename(folder) if name == "events" else name
    return found[0] if (found := _UUID.search(name)) else name


def read_session(
    agent: str, records: Records, path: str, known: Session | None, advance: Callable[[int], None]
) -> Session:
    """Goes on from where `known` ended. `advance` gets the number of each batch of bytes that is read."""
    with open(path, "rb") as file:
        if known is None or known.edges != _edges(file, known.offset):
            known = Session(agent, _session_id(path))
        file.seek(known.offset)
        project, first, last, damaged, offset = (
            known.project,
            known.first,
            known.last,
            known.damaged,
            known.offset,
        )
        uses, stamp = list(known.uses), None
        for line, size in _lines(file):
            offset += size
            advance(size)
            if line is None:
                damaged += 1
                continue
            stamp = _TIME.search(line) or stamp
            if first is None and stamp:
                first = parse_time(stamp[1].decode())
            if project is None and (folder := _FOLDER.search(line)):
                with suppress(ValueError):
                    project = json.loads(folder[1])
            if any(clue in line for clue in records.clues):
                try:
                    uses += _uses(records, line)
                except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
                    damaged += 1
        last = (stamp and parse_time(stamp[1].decode())) or last
        return Session(
            agent, known.id, project, first, last, tuple(uses), damaged, offset, _edges(file, offset)
        )


def _lines(file: BinaryIO) -> Iterator[tuple[bytes | None, int]]:
    """Each whole line with its length. One that is too long to hold is None."""
    while line := file.readline(LONGEST_LINE):
        size, end = len(line), line
        while len(end) == LONGEST_LINE and not end.endswith(b"\n"):
            end = file.readline(LONGEST_LINE)
            size += len(end)
        if not (end.endswith(b"\n") or _is_whole(line)):
            return  # the agent is still writing it
        yield (line if size == len(line) else None), size


def _is_whole(line: bytes) -> bool:
    with suppress(ValueError, RecursionError):
        return isinstance(json.loads(line), dict)
    return False


def _uses(records: Records, line: bytes) -> list[Use]:
    record = json.loads(line)
    at = parse_time(record["timestamp"]) if isinstance(record.get("timestamp"), str) else None
    return [_use(call.skill, at, call.id) for call in records.calls(record)]


def _use(skill: object, at: float | None, identifier: object) -> Use:
    return Use(hashed(str(skill).removeprefix("/")), at, hashed(identifier) if identifier else "")


def read_database(agent: str, database: Database, path: str) -> list[Session]:
    # Even a reader creates the side files of a database that nobody has open.
    mode = "mode=ro" if os.path.exists(f"{path}-shm") else "immutable=1"
    uses: dict[str, list[Use]] = {}
    with closing(sqlite3.connect(f"file:{quote(os.fsencode(path))}?{mode}", uri=True)) as connection:
        for session, identifier, at, skill in connection.execute(database.calls):
            uses.setdefault(session, []).append(_use(skill, at / 1000, identifier))
        return [
            Session(agent, str(session), str(folder), first / 1000, last / 1000, tuple(uses.get(session, ())))
            for session, folder, first, last in connection.execute(database.sessions)
        ]
