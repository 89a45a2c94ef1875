"""Runs slow work as child processes, so that the daemon's loop does not wait for it."""

import threading
from collections import deque
from collections.abc import Callable, Mapping, Sequence

from skilld.problems import reason
from skilld.system import processes
from skilld.system.processes import Finished

_MOST_WAITING = 10_000


class JobQueue:
    """Runs programs one after another, and calls `wake` each time that one has ended.

    Slow work is a process and not a thread. So it cannot hold the interpreter's lock during a pass, and
    its memory is freed when it ends.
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
        """Return the result of a program that has ended, and start the next. Call it whenever woken."""
        if not self._results:
            return None
        result = self._results.popleft()
        self._running = False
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
