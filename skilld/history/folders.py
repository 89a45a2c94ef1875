"""Reads a skill's folder as the history sees it, and says what is left out."""

import hashlib
import os
import re
import stat
import time
from collections.abc import Callable, Collection, Container, Mapping
from typing import NamedTuple

from skilld.history import Contents, EntryKind, SkillEntry
from skilld.problems import reason
from skilld.reconcile.survey import Survey
from skilld.system import trees
from skilld.system.files import COARSEST_TICK_NS, read_file, stamp
from skilld.system.hanging import RemoteMounts

MOST_FILE_BYTES = 10 << 20
_TOO_LARGE = f"it is larger than {MOST_FILE_BYTES >> 20} MiB"
_LEFT_OUT_NAMES = frozenset(
    (*trees.NOISE, "node_modules", ".venv", ".tox", ".cache", ".mypy_cache", ".pytest_cache", ".ruff_cache")
)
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


class FolderReading(NamedTuple):
    contents: Contents
    busy: frozenset[str]  # the entries that changed while they were read


class FolderLister:
    """Lists the folders of skills. Another skill, a root or a folder of skilld's inside one is left out."""

    def __init__(self, survey: Survey) -> None:
        places = survey.inputs.places
        self._mounts = survey.mounts
        self._other_folders = {
            *(source.real for scan in survey.scans for source in scan.sources),
            *(scan.real for scan in survey.scans),
            *map(os.path.realpath, (places.data, places.state, places.log, places.cache)),
        }

    def list(self, top: str) -> FolderListing:
        """List the folder at this real path. Raise OSError if the folder itself cannot be read."""
        return _list_folder(top, self._other_folders, self._mounts)


def _list_folder(top: str, other_folders: Container[str], mounts: RemoteMounts) -> FolderListing:
    at_ns = time.time_ns()
    statuses: dict[str, os.stat_result] = {}
    not_kept: dict[str, str] = {}
    left_out: list[str] = []
    waiting = [""]
    while waiting:
        name = waiting.pop()
        path = trees.join(top, name)
        if name and (path in other_folders or _is_left_out(os.path.basename(name)) or mounts.is_hung(path)):
            left_out.append(name)
            continue
        try:
            status = os.lstat(path)
            children = os.listdir(path) if stat.S_ISDIR(status.st_mode) else []
        except OSError as failure:
            if not name:
                raise
            if not isinstance(failure, FileNotFoundError):
                not_kept[name] = _unreadable(failure)
            continue
        if name and not _MARKS_OF_LEFT_OUT_FOLDERS.isdisjoint(children):
            left_out.append(name)
        elif cause := _why_not_kept(status):
            not_kept[name] = cause
        else:
            statuses[name] = status
            waiting += (f"{name}/{child}" if name else child for child in children)
    return FolderListing(top=top, statuses=statuses, not_kept=not_kept, left_out=left_out, at_ns=at_ns)


def _is_left_out(name: str) -> bool:
    return name in _LEFT_OUT_NAMES or _LEFT_OUT_PATTERN.fullmatch(name) is not None


def _why_not_kept(status: os.stat_result) -> str | None:
    if stat.S_ISREG(status.st_mode):
        return _TOO_LARGE if status.st_size > MOST_FILE_BYTES else None
    return None if stat.S_ISDIR(status.st_mode) or stat.S_ISLNK(status.st_mode) else "it is a special file"


def _unreadable(failure: OSError) -> str:
    return f"it cannot be read ({reason(failure)})"


def hash_file(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def read_folder(listing: FolderListing, keep_file: Callable[[bytes], str] = hash_file) -> FolderReading:
    """Read the listed entries. `keep_file` gets the bytes of each file, and returns their hash."""
    contents = {name: SkillEntry(EntryKind.NOT_KEPT, 0, cause) for name, cause in listing.not_kept.items()}
    busy = set()
    for name, status in listing.statuses.items():
        path = trees.join(listing.top, name)
        try:
            contents[name] = _read_entry(path, status, keep_file)
            if stamp(os.lstat(path)) != stamp(status):
                busy.add(name)
        except (FileNotFoundError, NotADirectoryError):
            busy.add(name)
        except OSError as failure:
            contents[name] = SkillEntry(EntryKind.NOT_KEPT, 0, _unreadable(failure))
    return FolderReading(contents, frozenset(busy))


def _read_entry(path: str, status: os.stat_result, keep_file: Callable[[bytes], str]) -> SkillEntry:
    mode = stat.S_IMODE(status.st_mode)
    if stat.S_ISLNK(status.st_mode):
        return SkillEntry(EntryKind.LINK, 0, os.readlink(path))
    if stat.S_ISDIR(status.st_mode):
        return SkillEntry(EntryKind.FOLDER, mode)
    return SkillEntry(EntryKind.FILE, mode, keep_file(read_file(path, MOST_FILE_BYTES)))


def write_folder(top: str, contents: Contents, read: Callable[[SkillEntry], bytes]) -> None:
    """Create a new folder with these contents. `read` returns the bytes of a file."""
    names = sorted(contents)  # a folder comes before what it holds
    for name in names:
        entry, path = contents[name], trees.join(top, name)
        if entry.kind is EntryKind.FOLDER:
            os.mkdir(path, 0o700)
        elif entry.kind is EntryKind.LINK:
            os.symlink(entry.content, path)
        elif entry.kind is EntryKind.FILE:
            with open(path, "xb") as file:
                file.write(read(entry))
    for name in reversed(names):  # last, as a folder may be read-only
        if contents[name].kind in (EntryKind.FILE, EntryKind.FOLDER):
            os.chmod(trees.join(top, name), contents[name].mode)
