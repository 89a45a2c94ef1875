"""File locks, through which the commands and the daemon take turns to change the state folder."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from skilld.base.files import make_private_folder
from skilld.base.problems import SkilldError
from skilld.base.statefile import unwritable
from skilld.base.vitals import is_held as is_held
from skilld.base.vitals import try_lock

_TURN = 0.25  # seconds


class LockBusyError(SkilldError):
    """Another process held the lock for longer than the caller would wait."""

    def __init__(self, path: str) -> None:
        super().__init__(
            "lock-busy",
            path,
            f"skilld's lock is held by {holder(path)}.",
            "Let that process finish, or end it, and try again.",
        )


@contextmanager
def hold(path: str, timeout: float, queue: str | None = None) -> Iterator[int]:
    """Hold a lock, and yield its file descriptor. Raise LockBusyError after waiting `timeout` seconds."""
    with _opened(path) as descriptor:
        _take(descriptor, path, timeout, queue)
        yield descriptor


@contextmanager
def given_up(descriptor: int, path: str, timeout: float, queue: str) -> Iterator[None]:
    """Give up a lock that is held, and take it again afterwards."""
    fcntl.flock(descriptor, fcntl.LOCK_UN)
    yield
    _take(descriptor, path, timeout, queue)


def _take(descriptor: int, path: str, timeout: float, queue: str | None) -> None:
    """Take a lock. The process that is next holds the `queue` meanwhile, so the last holder cannot pass it.

    That process may be stopped, as by Ctrl-Z. So it loses its turn if it leaves the lock free for a while.
    """
    began = last_held = time.monotonic()
    with ExitStack() as stack:
        place = None
        with suppress(SkilldError):  # on a full disk, the lock may exist without its queue
            place = stack.enter_context(_opened(queue)) if queue else None
        while True:
            is_next = place is None or try_lock(place, fcntl.LOCK_EX)
            if not is_next and is_held(path):
                last_held = time.monotonic()
            if (is_next or time.monotonic() - last_held > _TURN) and try_lock(descriptor, fcntl.LOCK_EX):
                return
            if time.monotonic() >= began + timeout:
                raise LockBusyError(path)
            time.sleep(0.005)


@contextmanager
def _opened(path: str) -> Iterator[int]:
    try:
        make_private_folder(os.path.dirname(path))
        descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
    except OSError as failure:
        raise unwritable(path, failure) from failure
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def holder_pid(path: str) -> int | None:
    """Return the id of the process that holds the lock, or None if it is not known.

    This asks the system. Keeping the id in the lock file would make every idle pass write to disk.
    """
    with suppress(OSError, ValueError):
        inode = os.stat(path).st_ino
        if not os.path.exists("/proc/locks"):
            return _other_opener(path)
        with open("/proc/locks") as table:
            for _, kind, _, _, pid, file, *_ in map(str.split, table):
                if kind == "FLOCK" and file.endswith(f":{inode}"):
                    return int(pid)
    return None


def _other_opener(path: str) -> int | None:
    """Return the id of another process that has the file open. This is for systems without /proc."""
    from skilld.base.processes import run  # it imports subprocess, which is slow

    pids = map(int, run(["lsof", "-t", path], timeout=5).stdout.split())
    return next((pid for pid in pids if pid != os.getpid()), None)


def holder(path: str) -> str:
    """Describe the process that holds the lock, for use in a message."""
    pid = holder_pid(path)
    if pid is None:
        return "another process"
    import psutil  # slow to import

    with suppress(psutil.Error, OSError):
        words = [os.path.basename(word) for word in psutil.Process(pid).cmdline() if word]
        start = words.index("skilld") if "skilld" in words else 0
        return f"process {pid} ({' '.join(words[start:])[:80]})"
    return f"process {pid}"
