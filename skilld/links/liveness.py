"""Lets a command tell whether the daemon is running, and whether it still makes passes.

The daemon holds a lock for its whole life, and sets the lock file's time after each pass.
"""

import os
import sys
import time
from contextlib import ExitStack, suppress
from typing import NamedTuple

from skilld.base import locks
from skilld.base.clock import span
from skilld.base.problems import Problem, Remedy, Shell, SkilldError, error
from skilld.base.requests import Command, ControlService
from skilld.base.vitals import is_stopped, seconds_since_beat
from skilld.links.store import DaemonRecord, Store

DAEMON = "daemon"  # owns the daemon's own problems, which are shown only while it runs
_EXTRA_SECONDS = 5.0  # beyond two rescans, before a daemon counts as hung


class Liveness(NamedTuple):
    running: bool
    record: DaemonRecord  # empty unless it runs
    hung: Problem | None = None


class DaemonLock:
    """The lock that the daemon holds for life. Making one raises if another daemon has it."""

    def __init__(self, store: Store) -> None:
        self._path = store.daemon_lock
        self._held = ExitStack()
        self._descriptor = self._take()
        self.beat()

    def _take(self) -> int:
        try:
            # A `status` holds the lock for an instant, to see whether it can.
            return self._held.enter_context(locks.hold(self._path, timeout=1))
        except locks.LockBusyError:
            raise SkilldError(
                "already-running",
                "daemon",
                f"A daemon is running already: {locks.holder(self._path)}.",
                Remedy("See it", Command("status"), "Stop it", ControlService("stop")),
            ) from None

    def beat(self) -> None:
        """Set the lock file's time, and take the lock anew if somebody has deleted the file.

        The clock is the monotonic one, so that neither a suspend nor a changed date looks like a hang.
        """
        if _was_replaced(self._path, self._descriptor):
            try:
                self._descriptor = self._take()
            except SkilldError as failure:
                if failure.problem.code == "already-running":
                    raise
        now = time.monotonic_ns()
        with suppress(OSError):
            os.utime(self._descriptor, ns=(now, now))

    def close(self) -> None:
        self._held.close()


def _was_replaced(path: str, descriptor: int) -> bool:
    """Tell whether the path no longer leads to the open file."""
    try:
        return not os.path.samestat(os.stat(path), os.fstat(descriptor))
    except OSError as failure:
        return isinstance(failure, FileNotFoundError)


def liveness(store: Store) -> Liveness:
    """Find out whether a daemon is running, and whether it hangs."""
    if not locks.is_held(store.daemon_lock):
        return Liveness(False, DaemonRecord())
    record = store.daemon.load()
    if not record.pid:
        record = record._replace(pid=locks.holder_pid(store.daemon_lock) or 0)
    return Liveness(True, record, _hung(store, record))


def patience(record: DaemonRecord) -> float:
    """Return for how many seconds the daemon may make no pass, before it counts as hung."""
    return 2 * record.rescan + _EXTRA_SECONDS if record.rescan else sys.float_info.max


def _hung(store: Store, record: DaemonRecord) -> Problem | None:
    """Return the problem if the daemon is stopped, or has made no pass for too long."""
    silence = seconds_since_beat(store.daemon_lock)
    remedy = Remedy("Restart it", ControlService("restart"))
    if is_stopped(record.pid):
        fault, remedy = "is stopped", Remedy("Let it go on", Shell(f"kill -CONT {record.pid}"))
    elif silence > patience(record):
        fault = f"has made no pass for {span(silence)}"
        if locks.holder_pid(store.pass_lock) not in (None, record.pid):
            fault += f", as {locks.holder(store.pass_lock)} holds the lock"
            remedy = Remedy("End that process.")
    else:
        return None
    return error("daemon-hung", "daemon", f"The daemon (pid {record.pid}) {fault}.", remedy)
