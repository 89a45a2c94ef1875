"""Tells whether a path leads into a mount that hangs, without hanging too.

A system call on such a mount cannot be given a time limit, and a thread that is stuck in one can keep its
whole process from ending. So a child process tries the path first, and skilld uses the path only if
that process finishes in time.
"""

import atexit
import sys
from typing import TYPE_CHECKING

from skilld.base.paths import home, real_path, trace_path, within
from skilld.base.vitals import remote_mount_points

if TYPE_CHECKING:
    import subprocess

TIMEOUT_SECONDS = 3.0
HUNG_REMEDY = "Bring that mount's server back, or unmount it."
# statvfs is never answered from a cache. A call that fails also shows that the mount answers.
_TEST_SCRIPT = """import os, sys
for call in os.statvfs, os.listdir, lambda path: os.stat(path + "/SKILL.md"):
    for path in sys.argv[1:]:
        try: call(path)
        except OSError: pass
"""
# The child processes that did not finish in time, by mount point. A mount never has more than one.
_waiting_children: dict[str, "subprocess.Popen[bytes]"] = {}


class RemoteMounts:
    """The network and FUSE mounts at one moment. Each is tested at most once, when a path reaches it."""

    def __init__(self) -> None:
        points = remote_mount_points()
        real_home = real_path(home()) if points else ""
        # The mount that holds the home is not tested. If it hangs, skilld cannot work anyway.
        self.points = frozenset(point for point in points if not within(real_home, point))
        self._hangs: dict[str, bool] = {}

    @property
    def any_reached(self) -> bool:
        """Whether a path has led into one of these mounts."""
        return bool(self._hangs)

    def hung_on_way_to(self, path: str) -> str | None:
        """Return the mount point that does not answer, if the path leads through one."""
        if not self.points:
            return None
        real = self.real(path)
        return next((point for point, hangs in self._hangs.items() if hangs and within(real, point)), None)

    def is_hung(self, step: str, path: str | None = None) -> bool:
        """Tell whether the real path `step` is a mount point that does not answer.

        `path` is the path that leads through it, and is tested together with it.
        """
        if step in self.points and step not in self._hangs:
            self._hangs[step] = not _answers(step, path or step)
        return self._hangs.get(step, False)

    def real(self, path: str) -> str:
        """Return the real path. Symlinks inside a mount that hangs are not followed."""
        return trace_path(path, lambda step: self.is_hung(step, path))[0]


def _answers(point: str, path: str) -> bool:
    """Tell whether a child process can look at the mount point and the path in time."""
    import subprocess  # slow to import, and most passes reach no such mount

    if point in _waiting_children and _waiting_children[point].poll() is None:
        return False
    try:
        child = subprocess.Popen(
            [sys.executable, "-I", "-S", "-c", _TEST_SCRIPT, point, path],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            cwd="/",
        )
    except OSError:
        return False
    try:
        child.wait(TIMEOUT_SECONDS)
    except subprocess.TimeoutExpired:
        return False
    finally:
        if child.poll() is None:
            _waiting_children[point] = child  # it keeps waiting, and exits when the mount is back
    return True


@atexit.register
def _kill_waiting_children() -> None:
    for child in _waiting_children.values():
        child.kill()
