"""Lets other threads and signal handlers wake the daemon's main loop."""

import os
import select
import time
from contextlib import suppress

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
