"""Wakes the daemon's one working thread."""

import os
import select
import time
from contextlib import suppress

QUIET = 0.015
LONGEST_BURST = 0.5


class Doorbell:
    """A pipe, as a signal handler may write to one while it may not take a lock."""

    def __init__(self) -> None:
        self._out, self._in = os.pipe()
        os.set_blocking(self._in, False)
        self._rung = False

    @property
    def descriptor(self) -> int:
        return self._in

    def ring(self) -> None:
        """Ask for a pass."""
        self._rung = True
        self.wake()

    def wake(self) -> None:
        with suppress(BlockingIOError):
            os.write(self._in, b".")

    def wait(self, timeout: float) -> bool:
        """Whether a pass is asked for. A burst of rings counts as one, up to a point."""
        if not self._drain(timeout) or not self._rung:
            return False
        deadline = time.monotonic() + LONGEST_BURST
        while self._drain(QUIET) and time.monotonic() < deadline:
            pass
        self._rung = False
        return True

    def _drain(self, timeout: float) -> bool:
        return bool(select.select([self._out], [], [], max(0.0, timeout))[0] and os.read(self._out, 65536))
