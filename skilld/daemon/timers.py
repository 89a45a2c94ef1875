"""Deadlines for the daemon's loop, and a way to keep slow work off it."""

import threading
import time
from collections import deque
from collections.abc import Callable, Mapping, Sequence

from skilld.problems import reason
from skilld.system import processes
from skilld.system.processes import Finished

_MOST_WAITING = 10_000


class Timers:
    """Named deadlines on the monotonic clock, which a changed date does not move."""

    def __init__(self) -> None:
        self._deadlines: dict[str, float] = {}
        self._periods: dict[str, float] = {}

    def every(self, name: str, period: float | None) -> None:
        """Repeat, or with None stop. Giving the same period again leaves the deadline alone."""
        if period == self._periods.get(name):
            return
        if period is None:
            del self._periods[name], self._deadlines[name]
        else:
            self._periods[name] = period
            self.soon(name, period)

    def soon(self, name: str, delay: float) -> None:
        """Be due within this time at the latest."""
        deadline = time.monotonic() + delay
        self._deadlines[name] = min(deadline, self._deadlines.get(name, deadline))

    def until_next(self) -> float:
        return min(self._deadlines.values(), default=time.monotonic() + 3600) - time.monotonic()

    def due(self) -> set[str]:
        now = time.monotonic()
        names = {name for name, deadline in self._deadlines.items() if deadline <= now}
        for name in names:
            del self._deadlines[name]
            if name in self._periods:
                self.soon(name, self._periods[name])
        return names


class JobQueue:
    """Runs programs one after another while the loop goes on.

    Slow work is a process and not a thread: it cannot then hold the interpreter during a pass, and
    its memory goes when it ends.
    """

    def __init__(self, wake: Callable[[], None], environment: Mapping[str, str]) -> None:
        self._wake = wake
        self._environment = environment
        self._waiting: deque[tuple[Sequence[str], float]] = deque(maxlen=_MOST_WAITING)
        self._results: deque[Finished] = deque()
        self._running = False

    @property
    def busy(self) -> bool:
        return self._running or bool(self._waiting)

    def submit(self, argv: Sequence[str], timeout: float) -> None:
        self._waiting.append((argv, timeout))
        self._start_next()

    def collect(self) -> Finished | None:
        """The result of a program that has ended, once. Call it whenever the loop wakes."""
        if not self._results:
            return None
        result, self._running = self._results.popleft(), False
        self._start_next()
        return result

    def _start_next(self) -> None:
        if self._waiting and not self._running:
            self._running = True
            threading.Thread(target=self._run, args=self._waiting.popleft(), daemon=True).start()

    def _run(self, argv: Sequence[str], timeout: float) -> None:
        try:
            result = processes.run(argv, timeout=timeout, env=self._environment)
        except OSError as failure:
            result = Finished(127, "", reason(failure))
        self._results.append(result)
        self._wake()
