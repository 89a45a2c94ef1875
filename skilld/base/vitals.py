"""Asks the system what no file's stamp shows. It is quick to import, as a shell's prompt waits for it."""

import fcntl
import os
import re
import sys
import time
from contextlib import suppress

_LEAST_FREE_BYTES = 256 << 10
_REMOTE_TYPES = (
    b"fuse",
    b"nfs",
    b"cifs",
    b"smb",
    b"9p",
    b"afs",
    b"ceph",
    b"autofs",
    b"lustre",
    b"gpfs",
    b"beegfs",
    b"virtiofs",
    b"vboxsf",
)


def try_lock(descriptor: int, kind: int) -> bool:
    try:
        fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def is_held(lock: str) -> bool:
    """Tell whether a process holds the lock. This creates no file, but takes a free lock for an instant."""
    try:
        descriptor = os.open(lock, os.O_RDONLY | os.O_NONBLOCK)
    except OSError:
        return False
    try:
        return not try_lock(descriptor, fcntl.LOCK_SH)
    finally:
        os.close(descriptor)


def seconds_since_beat(lock: str) -> float:
    """Return how long ago the daemon set the time of its lock file, which it does by the monotonic clock."""
    with suppress(OSError):
        return time.monotonic() - os.stat(lock).st_mtime
    return 0.0


def is_stopped(pid: int) -> bool:
    """Tell whether the process is stopped. /proc comes first, as psutil is slow to import."""
    with suppress(OSError), open(f"/proc/{pid}/stat", "rb") as file:
        return file.read().rpartition(b") ")[2].startswith(b"T")
    import psutil

    with suppress(psutil.Error, OSError):
        return pid > 0 and psutil.Process(pid).status() == psutil.STATUS_STOPPED
    return False


def is_disk_full(folder: str) -> bool:
    with suppress(OSError):
        disk = os.statvfs(folder)
        free_blocks = disk.f_bfree if os.geteuid() == 0 else disk.f_bavail
        lacks_bytes = disk.f_blocks and free_blocks * disk.f_frsize < _LEAST_FREE_BYTES
        return bool(lacks_bytes or (disk.f_files and not disk.f_ffree))
    return False


def remote_mount_points() -> list[str]:
    """Return the mount points that could hang. On macOS, that is every volume."""
    with suppress(OSError):
        if sys.platform == "darwin":
            return [f"/Volumes/{name}" for name in os.listdir("/Volumes")]
        with open("/proc/self/mounts", "rb") as table:
            return [
                _unescape(point)
                for _, point, kind, *_ in (line.split(b" ") for line in table)
                if kind.startswith(_REMOTE_TYPES)
            ]
    return []


def _unescape(mount_point: bytes) -> str:
    """Return a path from the kernel's mount table, where a space, for example, is written in octal."""
    return os.fsdecode(re.sub(rb"\\([0-7]{3})", lambda match: bytes([int(match[1], 8)]), mount_point))
