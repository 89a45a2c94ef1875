"""Reads the event log, backwards for history and forwards for `log -f`, and words each event."""

import json
import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from typing import BinaryIO, NamedTuple, Self

from skilld.base.clock import parse_time
from skilld.base.paths import tilde
from skilld.base.text import printable
from skilld.config.events import KEPT_LOGS, Record

_BLOCK = 1 << 16
_FOLLOW_PAUSE = 0.1


class Query(NamedTuple):
    """Which events to show. An event must meet every condition that is set."""

    since: float | None = None
    drift: bool = False
    skill: str | None = None

    def pick(self, line: bytes) -> Record | None:
        """Return the event on this line if it matches. Return None if it does not, or the line is damaged."""
        if self.drift and b"true" not in line:  # this saves parsing most lines
            return None
        try:
            record = json.loads(line)
            if not isinstance(record["event"], str) or not isinstance(record["timestamp"], str):
                return None
        except (ValueError, TypeError, KeyError, RecursionError):
            return None
        wanted = (
            (not self.drift or record.get("drift") is True)
            and (self.since is None or (parse_time(record["timestamp"]) or 0) >= self.since)
            and (self.skill is None or _concerns(record, self.skill.casefold()))
        )
        return record if wanted else None


def _concerns(record: Record, skill: str) -> bool:
    """Tell whether the event is about the skill of this case-folded name."""
    names = record.get("skills")
    if not isinstance(names, list):
        names = [record.get("skill") or os.path.basename(str(record.get("subject", "")))]
    return any(str(name).casefold() == skill for name in names)


class LogReader:
    """Reads the log and its rotated files, as a context manager.

    `history` ends exactly where `follow` starts, so no event is missed or shown twice.
    """

    def __init__(self, path: str) -> None:
        self._path = path
        self._names = [path, *(f"{path}.{number}" for number in range(1, KEPT_LOGS + 1))]  # newest first
        self._stack = ExitStack()

    def __enter__(self) -> Self:
        self._files = [self._stack.enter_context(file) for file in map(_open, self._names) if file]
        self._end = _last_line_end(self._files[0]) if self._files else 0
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def history(self, query: Query, most: int | None = None, within_bytes: int | None = None) -> list[Record]:
        """Return the last `most` matching events in the last `within_bytes` of the log, oldest first."""
        records: list[Record] = []
        bytes_read = 0
        for file in self._files:
            end = self._end if file is self._files[0] else os.fstat(file.fileno()).st_size
            for line in _backwards(file, end):
                bytes_read += len(line)
                if len(records) == most or (within_bytes and bytes_read > within_bytes):
                    return list(reversed(records))
                if record := query.pick(line):
                    records.append(record)
        return list(reversed(records))

    def follow(self, query: Query) -> Iterator[Record | None]:
        """Yield each new matching event without end, and None whenever there are no more for now."""
        file, offset = (self._files[0], self._end) if self._files else (None, 0)
        while True:
            successor = self._successor(file)  # first, so that the old file is then read to its true end
            if file:
                size = os.fstat(file.fileno()).st_size
                offset = 0 if size < offset else offset
                *lines, rest = os.pread(file.fileno(), size - offset, offset).split(b"\n")
                offset = size - len(rest)
                yield from filter(None, map(query.pick, lines))
            if successor:
                self._stack.close()
                file, offset = self._stack.enter_context(successor), 0
            else:
                yield None
                time.sleep(_FOLLOW_PAUSE)

    def _successor(self, file: BinaryIO | None) -> BinaryIO | None:
        """Open the log file that was started after this one. Return None if there is none yet."""
        status = os.fstat(file.fileno()) if file else None
        following = self._path  # also right if this file was deleted, or there was none
        for newer, name in zip((None, *self._names), self._names, strict=False):
            with suppress(FileNotFoundError):
                if status and os.path.samestat(status, os.stat(name)):
                    if newer is None:
                        return None
                    following = newer
        return _open(following)


def _open(path: str) -> BinaryIO | None:
    try:
        return open(path, "rb")
    except FileNotFoundError:
        return None


def _last_line_end(file: BinaryIO) -> int:
    """Return the offset just after the last complete line."""
    size = os.fstat(file.fileno()).st_size
    return size - len(next(_backwards(file, size)))


def _backwards(file: BinaryIO, end: int) -> Iterator[bytes]:
    """Yield the lines before the offset `end`, last first."""
    rest = b""
    while end > 0:
        start = max(0, end - _BLOCK)
        rest, *lines = (os.pread(file.fileno(), end - start, start) + rest).split(b"\n")
        yield from reversed(lines)
        end = start
    yield rest


_COMMON_FIELDS = ("schema", "timestamp", "level", "event", "drift")
_WORDING = {
    "link.created": "{skill} in {target} -> {new} ({cause})",
    "link.updated": "{skill} in {target} -> {new}, was {old} ({cause})",
    "link.removed": "{skill} in {target}, was {old} ({cause})",
    "copy.created": "{skill} in {target}, from {new} ({cause})",
    "copy.updated": "{skill} in {target}, from {new} ({cause})",
    "copy.removed": "{skill} in {target}, was from {old} ({cause})",
    "file.created": "{path}",
    "file.updated": "{path}",
    "file.removed": "{path}",
    "driver.installed": "git's merge driver for skilld's files, in {checkout}",
    "workspace.connected": "{agent} in {checkout}",
    "workspace.disconnected": "{agent} in {checkout}",
    "skill.added": "{skill} in {root}",
    "skill.changed": "{skill} in {root}",
    "skill.removed": "{skill} in {root}",
    "skill.found": "{skill} at {path}",
    "problem.opened": "{code}: {message}",
    "problem.closed": "{code}: {subject}",
    "check.finished": "{check}: {status}",
    "library.changed": "{command}",
    "library.recovered": "{command}: {state}",
    "config.reloaded": "{path}",
    "daemon.started": "pid {pid}, version {version}",
    "daemon.stopped": "{cause}",
}


def details(record: Record) -> str:
    """Return what the event is about, as one line that is safe to print."""
    fields = {key: tilde(str(value)) for key, value in record.items() if key not in _COMMON_FIELDS}
    try:
        return printable(_WORDING[record["event"]].format_map(fields))
    except KeyError:  # the event has no wording of its own, or lacks a field
        return printable(" ".join(f"{key}={value}" for key, value in fields.items()))


def describe(record: Record) -> str:
    """Return the event's name and details as one line that is safe to print."""
    drift = "DRIFT " if record.get("drift") else ""
    return f"{printable(record['event']):<15} {drift}{details(record)}".rstrip()


def dated(record: Record) -> str:
    """Return the event's local time, followed by its description."""
    return f"{local_time(record['timestamp'])}  {describe(record)}"


def local_time(timestamp: str) -> str:
    """Return an ISO 8601 timestamp as a local date and time, to the second."""
    return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(parse_time(timestamp) or 0))
