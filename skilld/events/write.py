"""Appends events to the log, and rotates it."""

import fcntl
import json
import os
import time
from collections.abc import Callable, Sequence
from contextlib import suppress

from skilld.clock import iso
from skilld.events import KEPT_LOGS, Event
from skilld.system.files import make_private_folder
from skilld.system.statefile import unwritable

ROTATE_AT = 5 << 20  # bytes
_ENCODER = json.JSONEncoder(default=repr, check_circular=False)


def _json_line(event: Event, timestamp: str) -> str:
    record = {
        "schema": 1,
        **event.fields,
        "drift": event.drift,
        "event": event.name,
        "timestamp": timestamp,
        "level": event.level,
    }
    if "exception" in record:  # a traceback is long, so it goes last
        record["exception"] = record.pop("exception")
    return _ENCODER.encode(record)


class EventLog:
    """The file `events.jsonl`. Several processes may append to it at once."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.echo: Callable[[list[str]], None] | None = None  # also gets each batch of JSON lines

    def append(self, events: Sequence[Event]) -> None:
        """Write one JSON line for each event, all with the same timestamp."""
        if not events:
            return
        timestamp = iso(time.time())
        lines = [_json_line(event, timestamp) for event in events]
        if self.echo:
            self.echo(lines)
        try:
            self._write("".join(f"{line}\n" for line in lines).encode())
        except OSError as failure:
            raise unwritable(self.path, failure) from failure

    def _write(self, data: bytes) -> None:
        make_private_folder(os.path.dirname(self.path))
        with open(os.open(self.path, os.O_RDWR | os.O_APPEND | os.O_CREAT, 0o600), "ab") as file:
            status = os.fstat(file.fileno())
            if status.st_size >= ROTATE_AT and self._rotate(file.fileno(), status):
                self._write(data)
                return
            # A crash or a full disk can leave half a line, which must not spoil the next event.
            if status.st_size and os.pread(file.fileno(), 1, status.st_size - 1) != b"\n":
                data = b"\n" + data
            file.write(data)

    def _rotate(self, descriptor: int, status: os.stat_result) -> bool:
        """Rename the full log and the older ones. Return False if another writer is doing that just now."""
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        with suppress(FileNotFoundError):
            if os.path.samestat(status, os.stat(self.path)):
                for number in range(KEPT_LOGS, 1, -1):
                    with suppress(FileNotFoundError):
                        os.replace(f"{self.path}.{number - 1}", f"{self.path}.{number}")
                os.replace(self.path, f"{self.path}.1")
        return True
