"""File locks, which are all that the commands and the daemon need to share the state folder."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from skilld.problems import SkilldError
from skilld.system.files import make_private_folder
from skilld.system.statefile import unwritable


class LockBusyError(SkilldError):
    def __init__(self, path: str) -> None:
        super().__init__(
            "lock-busy",
            path,
            f"skilld's lock is held by {holder(path)}.",
            "Let that process finish, or end it, and try again.",
        )


@contextmanager
def hold(path: str, patience: float) -> Iterator[int]:
    """Take a lock, waiting for it at most `patience` seconds. Yields the lock file's descriptor."""
    try:
        make_private_folder(os.path.dirname(path))
        descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
    except OSError as failure:
        raise unwritable(path, failure) from failure
    try:
        deadline = time.monotonic() + patience
        while not _try(descriptor, fcntl.LOCK_EX):
            if time.monotonic() >= deadline:
                raise LockBusyError(path)
            time.sleep(0.005)
        yield descriptor
    finally:
        os.close(descriptor)


def is_held(path: str) -> bool:
    """Asks without creating anything. For an instant, the question itself holds the lock."""
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    except OSError:
        return False
    try:
        return not _try(descriptor, fcntl.LOCK_SH)
    finally:
        os.close(descriptor)


def _try(descriptor: int, kind: int) -> bool:
    try:
        fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def holder_pid(path: str) -> int | None:
    """Asks the system, as writing a pid into the lock would make every idle pass write to disk."""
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
    from skilld.system.processes import run

    pids = map(int, run(["lsof", "-t", path], timeout=5).stdout.split())
    return next((pid for pid in pids if pid != os.getpid()), None)


def holder(path: str) -> str:
    """Who holds the lock, in words."""
    pid = holder_pid(path)
    if pid is None:
        return "another process"
    with suppress(OSError), open(f"/proc/{pid}/cmdline", errors="replace") as file:
        words = [os.path.basename(word) for word in file.read().split("\0") if word]
        start = words.index("skilld") if "skilld" in words else 0
        return f"process {pid} ({' '.join(words[start:])[:80]})"
    return f"process {pid}"
