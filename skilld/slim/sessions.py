"""Finds the calls of skills in one conversation record. Nothing else that was said is kept."""

import hashlib
import json
import os
import re
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import closing, suppress
from typing import Annotated, Any, BinaryIO, NamedTuple
from urllib.parse import quote

from skilld.agents.model import Database, Records, Tables
from skilld.base.clock import parse_time
from skilld.base.codec import Form, Mark, Rule, is_time
from skilld.index import REFUSED

LONGEST_LINE = 4 << 20  # a longer one holds a pasted file or an image
_FINGERPRINT_BYTES = 4096
_ANOTHER_SHAPE = (ValueError, LookupError, TypeError, AttributeError, RecursionError)
# Inside a message's text the quotes would be escaped, so these match only the record's own keys.
_TIME = re.compile(rb'"(?:timestamp|startTime)": ?"(\d{4}-[\d:.TZ+-]{15,30})"')
_FOLDER = re.compile(rb'"cwd": ?("/(?:[^"\\]|\\.){0,1000}")')
# The remedy on the next line tells the command's own output from a model that quotes it.
_REFUSAL = re.compile(re.escape(REFUSED.encode()) + rb"(?:\\+r)?\\+n +See why")
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")


def usable_time(value: Any) -> float | None:
    """Return a Unix time that can be shown as a date, and None for any other value."""
    return float(value) if isinstance(value, int | float) and is_time(value) else None


_Moment = Annotated[float | None, Form(Any, usable_time, usable_time)]
_Offset = Annotated[int, Rule(lambda offset: offset >= 0, "an offset")]


class HashedCall(NamedTuple):
    """A call as it is cached. The name is hashed, because a model or a user may have put anything there."""

    name_hash: str
    at: _Moment
    id_hash: str  # empty if the call has no id


def hashed(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:12]


class Session(NamedTuple):
    """What is kept of one conversation. It is cached as a row, so the order of its fields must stay."""

    agent: str
    id: str
    project: str | None = None
    first: _Moment = None  # the time of its first record
    last: _Moment = None
    calls: tuple[Annotated[HashedCall, Mark.ROW], ...] = ()
    skipped_lines: int = 0  # lines that might have held a call, and could not be read
    offset: _Offset = 0  # how far the file has been read
    fingerprint: str = ""  # of the part that has been read


def _fingerprint(file: BinaryIO, offset: int, records: Records) -> str:
    """Hash both ends of the file's first `offset` bytes, to tell a file that grew from a replaced one.

    The clues are hashed too, so that a file is read again once skilld looks for another kind of call.
    """
    size = min(_FINGERPRINT_BYTES, offset)
    head = os.pread(file.fileno(), size, 0)
    tail = os.pread(file.fileno(), size, offset - size)
    return hashlib.sha256(b"".join((head, tail, _REFUSAL.pattern, *records.clues))).hexdigest()[:16]


def _session_id(path: str) -> str:
    """Return the UUID in the file's name, or else that name. An events.jsonl goes by its folder's name."""
    folder, name = os.path.split(path.removesuffix(".jsonl"))
    if name == "events":
        name = os.path.basename(folder)
    uuid = _UUID.search(name)
    return uuid[0] if uuid else name


def read_session(agent: str, records: Records, path: str, cached: Session | None) -> tuple[Session, int]:
    """Read a record file, starting where `cached` ended. Return the session, and how many bytes were new."""
    with open(path, "rb") as file:
        if cached is None or cached.fingerprint != _fingerprint(file, cached.offset, records):
            cached = Session(agent, _session_id(path))
        file.seek(cached.offset)
        project, first = cached.project, cached.first
        skipped_lines, offset = cached.skipped_lines, cached.offset
        calls = list(cached.calls)
        latest_time = None
        for line, size in _lines(file):
            offset += size
            if line is None:
                skipped_lines += 1
                continue
            latest_time = _TIME.search(line) or latest_time
            if first is None and latest_time:
                first = usable_time(parse_time(latest_time[1].decode()))
            if project is None and (folder := _FOLDER.search(line)):
                with suppress(ValueError):
                    project = json.loads(folder[1])
            if any(clue in line for clue in records.clues):
                try:
                    calls += _calls_in(records, line)
                except _ANOTHER_SHAPE:
                    skipped_lines += 1
            _strike_refused(calls, line)
        last = usable_time(parse_time(latest_time[1].decode())) if latest_time else None
        session = cached._replace(
            project=project,
            first=first,
            last=last or cached.last,
            calls=tuple(calls),
            skipped_lines=skipped_lines,
            offset=offset,
            fingerprint=_fingerprint(file, offset, records),
        )
    return session, offset - cached.offset


def _lines(file: BinaryIO) -> Iterator[tuple[bytes | None, int]]:
    """Yield each complete line with its size. A line that is too long to keep in memory is given as None."""
    while line := file.readline(LONGEST_LINE):
        size, last_piece = len(line), line
        while len(last_piece) == LONGEST_LINE and not last_piece.endswith(b"\n"):
            last_piece = file.readline(LONGEST_LINE)
            size += len(last_piece)
        if not (last_piece.endswith(b"\n") or _is_json_object(line)):
            return  # the agent is still writing it
        yield (line if size == len(line) else None), size


def _is_json_object(line: bytes) -> bool:
    with suppress(ValueError, RecursionError):
        return isinstance(json.loads(line), dict)
    return False


def _calls_in(records: Records, line: bytes) -> list[HashedCall]:
    record = json.loads(line)
    at = parse_time(record["timestamp"]) if isinstance(record.get("timestamp"), str) else None
    return [_hash_call(call.skill, at, call.id) for call in records.calls(record)]


def _strike_refused(calls: list[HashedCall], record: bytes) -> None:
    """Rename the last call of each skill that this record shows as refused, so that it is not counted.

    It is not removed, as an agent may record the refusal again, and that must not strike an earlier call.
    """
    for refusal in _REFUSAL.finditer(record):
        name = (
            record[max(0, refusal.start() - 256) : refusal.start()]
            .rpartition(b" ")[2]
            .decode(errors="replace")
        )
        called, struck = hashed(name), hashed(f"{name}{REFUSED}")
        last = next((each for each in reversed(calls) if each.name_hash in (called, struck)), None)
        for index, each in enumerate(calls if last else ()):
            is_copy = last and each.id_hash and (each.name_hash, each.id_hash) == (called, last.id_hash)
            if each is last or is_copy:
                calls[index] = each._replace(name_hash=struck)


def _hash_call(skill: object, at: float | None, call_id: object) -> HashedCall:
    name = str(skill).removeprefix("/")
    return HashedCall(hashed(name), usable_time(at), hashed(call_id) if call_id else "")


def read_database(agent: str, database: Database, path: str) -> list[Session]:
    """Return every conversation in an agent's SQLite database, and leave its files as they are."""
    # If nobody has the database open, even a read-only connection would create its -shm and -wal files.
    mode = "mode=ro" if os.path.exists(f"{path}-shm") else "immutable=1"
    sessions: dict[str, Session] = {}
    with closing(sqlite3.connect(f"file:{quote(os.fsencode(path))}?{mode}", uri=True)) as connection:
        names = {name for (name,) in connection.execute("SELECT name FROM sqlite_master")}
        versions = [tables for tables in database.versions if tables.name in names]
        if not versions:
            raise sqlite3.DatabaseError("its tables are of an unknown version")
        for tables in versions:
            for session in _sessions_in(connection, agent, tables):
                # An upgrade copies a conversation to the new tables, and it may go on in either.
                older = sessions.get(session.id, session._replace(calls=()))
                sessions[session.id] = session._replace(
                    last=max(session.last or 0, older.last or 0) or None, calls=(*older.calls, *session.calls)
                )
    return list(sessions.values())


def _sessions_in(connection: sqlite3.Connection, agent: str, tables: Tables) -> Iterator[Session]:
    calls: dict[str, list[HashedCall]] = defaultdict(list)
    skipped = Counter[str]()
    for session_id, message_id, at, record in connection.execute(tables.records):
        try:
            for call in tables.calls(json.loads(record)):
                calls[session_id].append(_hash_call(call.skill, at / 1000, (message_id, call.id)))
            _strike_refused(calls[session_id], record.encode())
        except _ANOTHER_SHAPE:
            skipped[session_id] += 1
    for session_id, folder, first, last in connection.execute(tables.sessions):
        yield Session(
            agent=agent,
            id=str(session_id),
            project=str(folder),
            first=usable_time(first / 1000),
            last=usable_time(last / 1000),
            calls=tuple(calls[session_id]),
            skipped_lines=skipped[session_id],
        )
