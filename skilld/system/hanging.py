"""Tells whether a path leads into a mount that hangs, without hanging too.

A system call on such a mount cannot be given a time limit, and a thread that is stuck in one can keep its
whole process from ending. So a child process goes first, and skilld follows only if that comes back.
"""

import atexit
import os
import re
import sys
from contextlib import suppress
from typing import TYPE_CHECKING

from skilld.system.paths import home, trace_path, within

if TYPE_CHECKING:
    import subprocess

PATIENCE = 3.0
HUNG_REMEDY = "Bring that mount's server back, or unmount it."
_REMOTE_TYPES = (
    *(b"fuse", b"nfs", b"cifs", b"smb", b"9p", b"afs", b"ceph", b"autofs"),
    *(b"lustre", b"gpfs", b"beegfs", b"virtiofs", b"vboxsf"),
)
# statvfs is never answered from a cache. A call that fails has answered too.
_PROBE = """import os, sys
for call in os.statvfs, os.listdir, lambda path: os.stat(path + "/SKILL.md"):
    for path in sys.argv[1:]:
        try: call(path)
        except OSError: pass
"""
_unanswered: dict[str, "subprocess.Popen[bytes]"] = {}  # by mount point, so that each gets only one


class Mounts:
    """The mounts at one moment. Each that could hang is tried at most once."""

    def __init__(self) -> None:
        points = _remote_mount_points()
        own = os.path.realpath(home()) if points else ""
        # If the home hangs, nothing can go on anyway.
        self._points = {point for point in points if not within(own, point)}
        self._hangs: dict[str, bool] = {}

    def hung_on_way_to(self, path: str) -> str | None:
        """Return the mount point that does not answer, if the path leads through one."""
        if not self._points:
            return None
        real = self.real(path)
        return next((point for point, hangs in self._hangs.items() if hangs and within(real, point)), None)

    def is_hung(self, step: str, path: str | None = None) -> bool:
        """Tell whether a real path is itself a mount point that does not answer."""
        if step in self._points and step not in self._hangs:
            self._hangs[step] = not _answers(step, path or step)
        return self._hangs.get(step, False)

    def real(self, path: str) -> str:
        """Return the real path, as far as it can be followed."""
        return trace_path(path, lambda step: self.is_hung(step, path))[0]


def _remote_mount_points() -> list[str]:
    with suppress(OSError):
        if sys.platform == "darwin":
            return [f"/Volumes/{name}" for name in os.listdir("/Volumes")]
        with open("/proc/self/mounts", "rb") as table:
            return [
                os.fsdecode(re.sub(rb"\\([0-7]{3})", lambda match: bytes([int(match[1], 8)]), point))
                for _, point, kind, *_ in (line.split(b" ") for line in table)
                if kind.startswith(_REMOTE_TYPES)
            ]
    return []


def _answers(point: str, path: str) -> bool:
    import subprocess

    if point in _unanswered and _unanswered[point].poll() is None:
        return False
    nowhere = subprocess.DEVNULL
    try:
        probe = subprocess.Popen(
            [sys.executable, "-I", "-S", "-c", _PROBE, point, path],
            stdin=nowhere,
            stdout=nowhere,
            stderr=nowhere,
            cwd="/",
        )
    except OSError:
        return False
    try:
        probe.wait(PATIENCE)
    except subprocess.TimeoutExpired:
        return False
    finally:
        if probe.poll() is None:
            _unanswered[point] = probe  # it goes on waiting, and so shows when the mount is back
    return True


@atexit.register
def _end_probes() -> None:
    for probe in _unanswered.values():
        probe.kill()
