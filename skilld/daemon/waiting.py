"""What the daemon's loop waits for: timers, a wake-up, a contested link's turn, and a deletion's end."""

import os
import select
import time
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from skilld.base.hanging import RemoteMounts
from skilld.links.plan import Action, Change


class Timers:
    """Named deadlines on the monotonic clock, which a changed date does not move."""

    def __init__(self) -> None:
        self._deadlines: dict[str, float] = {}
        self._periods: dict[str, float] = {}

    def every(self, name: str, period: float | None) -> None:
        """Make a timer repeat, or stop it if the period is None. An unchanged period keeps its deadline."""
        if period == self._periods.get(name):
            return
        if period is None:
            del self._periods[name], self._deadlines[name]
        else:
            self._periods[name] = period
            self.soon(name, period)

    def soon(self, name: str, delay: float) -> None:
        """Make a timer due after this many seconds, unless it is due earlier already."""
        deadline = time.monotonic() + delay
        self._deadlines[name] = min(deadline, self._deadlines.get(name, deadline))

    def cancel(self, name: str) -> None:
        self._deadlines.pop(name, None)

    def until_next(self) -> float:
        """Return the seconds until the next timer is due."""
        return min(self._deadlines.values(), default=time.monotonic() + 3600) - time.monotonic()

    def due(self) -> set[str]:
        """Return the names of the timers that are due, and restart those that repeat."""
        now = time.monotonic()
        names = {name for name, deadline in self._deadlines.items() if deadline <= now}
        for name in names:
            del self._deadlines[name]
            if name in self._periods:
                self.soon(name, self._periods[name])
        return names


# In seconds: how long the requests must pause before a pass starts, and the longest wait for such a pause.
_QUIET_TIME = 0.01
_LONGEST_BURST = 0.5


class Wakeup:
    """What the main loop sleeps on. It is a pipe, because a signal handler must not take a lock."""

    def __init__(self) -> None:
        self._read_end, self.write_end = os.pipe()
        os.set_blocking(self.write_end, False)
        self._pass_requested = False

    def request_pass(self) -> None:
        """Wake the loop, and ask it for a pass."""
        self._pass_requested = True
        self.wake()

    def wake(self) -> None:
        """Wake the loop without asking for a pass."""
        with suppress(BlockingIOError):  # a full pipe wakes it too
            os.write(self.write_end, b".")

    def wait(self, timeout: float) -> bool:
        """Sleep until woken or until the timeout, and return whether a pass was requested.

        Requests that follow each other closely count as one.
        """
        if not self._read_pipe(timeout) or not self._pass_requested:
            return False
        deadline = time.monotonic() + _LONGEST_BURST
        while self._read_pipe(_QUIET_TIME) and time.monotonic() < deadline:
            pass
        self._pass_requested = False
        return True

    def _read_pipe(self, timeout: float) -> bool:
        """Wait for bytes in the pipe, discard them, and return whether there were any."""
        readable, _, _ = select.select([self._read_end], [], [], max(0.0, timeout))
        return bool(readable and os.read(self._read_end, 65536))


# A link that is undone this many times within this many seconds is contested.
_UNDO_LIMIT = 5
_WINDOW = 60.0
_FIRST_DELAY = 60.0
_LONGEST_DELAY = 3600.0


class _LinkHistory(NamedTuple):
    """What the daemon has lately done to one link."""

    text: str | None  # where the daemon points the link, or None if it removes the link
    repairs: tuple[float, ...] = ()  # when it did so
    delay: float = 0.0  # for how long it last left the link alone
    retry_at: float = 0.0

    def recent_repairs(self, now: float) -> tuple[float, ...]:
        return tuple(moment for moment in self.repairs if now - moment < _WINDOW)

    def still_matters(self, now: float) -> bool:
        """Tell whether the link was repaired lately, or may still need a longer delay than its last."""
        return bool(self.recent_repairs(now)) or (self.delay > 0 and now < self.retry_at + _WINDOW)


class Backoff:
    """Counts the repairs of each link, and doubles the delay each time that the link is contested."""

    def __init__(self) -> None:
        self._histories: dict[str, _LinkHistory] = {}  # by the link's path

    def contested(self, now: float) -> dict[str, str | None]:
        """Return the links to leave alone if they have been undone again, each with its wanted text."""
        return {
            path: history.text
            for path, history in self._histories.items()
            if now < history.retry_at or len(history.recent_repairs(now)) >= _UNDO_LIMIT - 1
        }

    def until_next_retry(self, now: float) -> float | None:
        """Return the seconds until a contested link may be repaired again, or None if none is waiting."""
        waits = [each.retry_at - now for each in self._histories.values() if each.retry_at > now]
        return min(waits, default=None)

    def record(self, changes: Iterable[Change], left_alone: Iterable[str], now: float) -> None:
        """Record the changes that a pass made, and the contested links that it left alone."""
        for change in changes:
            history = self._histories.pop(change.path, None)
            if change.drift or change.action is Action.REMOVED:
                if history is None or history.text != change.new:
                    history = _LinkHistory(change.new)
                self._histories[change.path] = history._replace(repairs=(*history.recent_repairs(now), now))
        for path in left_alone:
            history = self._histories.get(path)
            if history and history.retry_at <= now:
                delay = min(2 * history.delay, _LONGEST_DELAY) if history.delay else _FIRST_DELAY
                self._histories[path] = _LinkHistory(history.text, delay=delay, retry_at=now + delay)
        self._histories = {path: each for path, each in self._histories.items() if each.still_matters(now)}


class _Count(NamedTuple):
    """How many entries a project had, and when."""

    entries: int
    at: float
    is_steady: bool = False  # it had lost none since the count before


class Deletions:
    """Tells a project that is being deleted from one that has only lost its links.

    `rm -rf` and `git worktree remove` fail if anything appears in a folder that they have been through.
    Nothing marks such a project, except that it has ever fewer entries.
    """

    def __init__(self, delay: float) -> None:
        self._delay = delay  # in seconds, between two counts
        self._earlier: dict[str, _Count] = {}  # by the project's top, from the pass before
        self._counts: dict[str, _Count] = {}

    @property
    def is_waiting(self) -> bool:
        return not all(count.is_steady for count in self._counts.values())

    def begin_pass(self) -> None:
        """Forget each project that the last pass did not ask about."""
        self._earlier, self._counts = self._counts, {}

    def may_be_going(self, top: str) -> bool:
        count = self._counts.get(top) or self._earlier.get(top)
        if count is None or (not count.is_steady and time.monotonic() >= count.at + self._delay):
            entries = _count_entries(top)
            count = _Count(
                entries, time.monotonic(), is_steady=count is not None and entries >= count.entries
            )
        self._counts[top] = count
        return not count.is_steady


def _count_entries(top: str) -> int:
    """Count all that is below a folder. It follows no symlink, and enters no mount that could hang."""
    count, folders, mounts = 0, [top], RemoteMounts().points
    while folders:
        with suppress(OSError), os.scandir(folders.pop()) as entries:
            for entry in entries:
                count += 1
                if entry.path not in mounts and entry.is_dir(follow_symlinks=False):
                    folders.append(entry.path)
    return count
