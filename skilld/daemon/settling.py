"""Tells when a changed file is worth a look, so that one which is written all the time costs little."""

from collections import OrderedDict
from collections.abc import Iterable
from math import inf
from typing import NamedTuple

from skilld.history.model import BUSY_PERIOD, SETTLE

_QUIET = SETTLE + 0.25  # a log with a line each second never rests, even if a line is a little late
_FIRST_LOOK = 4.0
_NEXT_LOOK = BUSY_PERIOD + 2  # the recorder counts its period from a moment after the look


class _Unsettled(NamedTuple):
    changed: float
    deadline: float  # for a look although it is not quiet


class Settling:
    """The files that have changed, and have not been looked at since they came to rest."""

    def __init__(self) -> None:
        self._files: dict[str, _Unsettled] = {}

    def add(self, paths: Iterable[str], now: float) -> float:
        """Note that these files have just changed. Return the seconds until they may be due."""
        for path in paths:
            known = self._files.get(path)
            deadline = known.deadline if known and now < known.changed + _QUIET else now + _FIRST_LOOK
            self._files[path] = _Unsettled(now, deadline)
        return _QUIET

    def take_due(self, now: float) -> list[str]:
        due = []
        for path, file in list(self._files.items()):
            if now >= file.changed + _QUIET:
                del self._files[path]
                due.append(path)
            elif now >= file.deadline:
                self._files[path] = file._replace(deadline=now + _NEXT_LOOK)
                due.append(path)
        return due

    def until_next(self, now: float) -> float | None:
        """Return the seconds until a file may be due, or None if there is none."""
        waits = (min(file.changed + _QUIET, file.deadline) - now for file in self._files.values())
        return min(waits, default=None)


_REST = 8.0  # seconds without a write, after which a file is restless no longer
_MOST_WRITES = 5  # those within one second count as one


class Restless:
    """The files that are written again and again, such as logs."""

    def __init__(self) -> None:
        self._files: OrderedDict[str, tuple[float, int]] = OrderedDict()  # the last write, and their number
        self._until = -inf

    def note_write(self, path: str, now: float) -> bool:
        """Return whether the file is restless."""
        while self._files and next(iter(self._files.values()))[0] < now - _REST:
            self._files.popitem(last=False)
        last, writes = self._files.pop(path, (now, 1))
        writes += int(now) != int(last)
        self._files[path] = now, writes
        if writes > _MOST_WRITES:
            self._until = now + _REST
        return writes > _MOST_WRITES

    def has_any(self, now: float) -> bool:
        return now < self._until
