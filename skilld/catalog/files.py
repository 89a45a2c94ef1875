"""Says which files belong to a skill. The history, the copies and `export` all go by this."""

import hashlib
import os
import re
import stat
import time
from collections.abc import Collection, Container, Mapping
from typing import NamedTuple

from skilld.catalog import COPY_MARKER
from skilld.catalog.scan import RootScan
from skilld.problems import reason
from skilld.system import trees
from skilld.system.files import COARSEST_TICK_NS, stamp
from skilld.system.hanging import RemoteMounts
from skilld.system.paths import Places, real_path

SPECIAL_FILE = "it is a special file"
_LEFT_OUT_NAMES = frozenset(
    (*trees.NOISE, "node_modules", ".venv", ".tox", ".cache", ".mypy_cache", ".pytest_cache", ".ruff_cache")
) | {COPY_MARKER}
# Vim's swap files, Emacs's locks, and the work folders of skilld's own commands.
_LEFT_OUT_PATTERN = re.compile(r"\..+\.sw[a-p]|\.#.+|\.skilld-work-.+")
_MARKS_OF_LEFT_OUT_FOLDERS = frozenset(("pyvenv.cfg", "CACHEDIR.TAG"))  # a virtual environment, and a cache
_FINE_TICK_NS = 20_000_000  # more than the tick of a file system that stores fractions of a second


class FolderListing(NamedTuple):
    """The entries of a skill's folder, before any file is opened. Each is given by its relative path."""

    top: str
    statuses: Mapping[str, os.stat_result]
    not_kept: Mapping[str, str]  # with the reason
    left_out: Collection[str]  # no part of the skill, such as `.git`
    at_ns: int

    @property
    def changed_ns(self) -> int:
        """When an entry last changed."""
        return max((status.st_ctime_ns for status in self.statuses.values()), default=0)

    def changed_within(self, seconds: float) -> set[str]:
        """Return the entries that changed in the last seconds before the listing."""
        return {
            name for name, each in self.statuses.items() if abs(self.at_ns - each.st_ctime_ns) < seconds * 1e9
        }

    def stamp(self) -> str:
        """Return a hash that differs after any later change, or nothing if no hash could be trusted.

        A change in the same tick of the file system's clock as the last one would leave the same times.
        """
        changed_ns = self.changed_ns
        tick_ns = _FINE_TICK_NS if changed_ns % 10_000_000 else COARSEST_TICK_NS
        if abs(self.at_ns - changed_ns) < tick_ns:
            return ""
        stamps = sorted((name, *stamp(status)) for name, status in self.statuses.items())
        return hashlib.sha256(ascii((stamps, sorted(self.not_kept))).encode()).hexdigest()


def separate_folders(places: Places, scans: Collection[RootScan]) -> set[str]:
    """Return the real folders that are never part of a skill around them: skills, roots and skilld's own."""
    return {
        *(source.real for scan in scans for source in scan.sources),
        *(scan.real for scan in scans),
        *map(real_path, (places.data, places.state, places.log, places.cache)),
    }


def list_files(top: str, separate: Container[str] = (), mounts: RemoteMounts | None = None) -> FolderListing:
    """List the skill at this real path, and follow no symlink. Raise OSError if it cannot be read at all."""
    at_ns = time.time_ns()
    statuses: dict[str, os.stat_result] = {}
    not_kept: dict[str, str] = {}
    left_out: list[str] = []
    waiting = [""]
    while waiting:
        name = waiting.pop()
        path = trees.join(top, name)
        if name and (path in separate or is_left_out(os.path.basename(name)) or _hangs(path, mounts)):
            left_out.append(name)
            continue
        try:
            status = os.lstat(path)
            children = os.listdir(path) if stat.S_ISDIR(status.st_mode) else []
        except OSError as failure:
            if not name:
                raise
            if not isinstance(failure, FileNotFoundError):
                not_kept[name] = unreadable(failure)
            continue
        if name and not _MARKS_OF_LEFT_OUT_FOLDERS.isdisjoint(children):
            left_out.append(name)
        elif stat.S_IFMT(status.st_mode) not in (stat.S_IFREG, stat.S_IFDIR, stat.S_IFLNK):
            not_kept[name] = SPECIAL_FILE
        else:
            statuses[name] = status
            waiting += (f"{name}/{child}" if name else child for child in children)
    return FolderListing(top=top, statuses=statuses, not_kept=not_kept, left_out=left_out, at_ns=at_ns)


def _hangs(path: str, mounts: RemoteMounts | None) -> bool:
    return mounts is not None and mounts.is_hung(path)


def is_left_out(name: str) -> bool:
    """Tell whether an entry of this name is no part of the skill that holds it."""
    return name in _LEFT_OUT_NAMES or _LEFT_OUT_PATTERN.fullmatch(name) is not None


def unreadable(failure: OSError) -> str:
    return f"it cannot be read ({reason(failure)})"
