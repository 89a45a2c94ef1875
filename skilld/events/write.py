"""Appends events to the log, and rotates it."""

import fcntl
import functools
import json
import os
from collections.abc import Callable, Sequence
from contextlib import suppress

from skilld.events import KEPT_LOGS, Event
from skilld.imports import deferring, without
from skilld.system.files import make_private_folder
from skilld.system.statefile import unwritable

ROTATE_AT = 5 << 20


_ENCODER = json.JSONEncoder(default=repr, check_circular=False)


@functools.cache
def renderer() -> Callable[[Sequence[Event]], list[str]]:
    """structlog's processors, without a logger around them, which took longer than making the links."""
    # What structlog imports and does not use here costs 8 MiB, and more time than a pass takes.
    with without("rich", "greenlet"), deferring("asyncio", "uuid"):
        from structlog import processors
    stamp = processors.TimeStamper(fmt="iso", utc=True)

    def render(events: Sequence[Event]) -> list[str]:
        now = stamp(None, "", {})
        lines = []
        for name, fields, level, drift in events:
            record = {"schema": 1, **fields, "drift": drift, "event": name, **now, "level": level}
            if "exc_info" in fields:  # the richer renderers print local variables, and so the text of skills
                processors.format_exc_info(None, level, record)
            lines.append(_ENCODER.encode(record))
        return lines

    return render


class EventLog:
    def __init__(self, path: str) -> None:
        self.path = path
        self.echo: Callable[[list[str]], None] | None = None  # also gets each batch of lines

    def append(self, events: Sequence[Event]) -> None:
        if not events:
            return
        lines = renderer()(events)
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
                return self._write(data)
            # A crash or a full disk can leave half a line, which must not swallow the next event.
            torn = status.st_size and os.pread(file.fileno(), 1, status.st_size - 1) != b"\n"
            file.write(b"\n" + data if torn else data)
        return None

    def _rotate(self, descriptor: int, status: os.stat_result) -> bool:
        """False if another writer is at it just now."""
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
