"""Reads a skill's folder as the history sees it, and writes one from a version."""

import hashlib
import os
import stat
from collections.abc import Callable
from typing import NamedTuple

from skilld.catalog.tree import SkillTree, read_tree, separate_folders, unreadable
from skilld.history import Contents, EntryKind, SkillEntry
from skilld.reconcile.survey import Survey
from skilld.system import trees
from skilld.system.files import read_file, stamp

MOST_FILE_BYTES = 10 << 20
_TOO_LARGE = f"it is larger than {MOST_FILE_BYTES >> 20} MiB"


class FolderReading(NamedTuple):
    contents: Contents
    busy: frozenset[str]  # the entries that changed while they were read


class FolderLister:
    """Lists the folders of skills. Another skill, a root or a folder of skilld's inside one is left out."""

    def __init__(self, survey: Survey) -> None:
        self._mounts = survey.mounts
        self._separate = separate_folders(survey.inputs.places, survey.scans)

    def list(self, top: str) -> SkillTree:
        """List the folder at this real path. Raise OSError if the folder itself cannot be read."""
        listing = read_tree(top, self._separate, self._mounts)
        too_large = {
            name: _TOO_LARGE
            for name, status in listing.statuses.items()
            if stat.S_ISREG(status.st_mode) and status.st_size > MOST_FILE_BYTES
        }
        statuses = {name: status for name, status in listing.statuses.items() if name not in too_large}
        return listing._replace(statuses=statuses, not_kept={**listing.not_kept, **too_large})


def hash_file(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def read_folder(listing: SkillTree, keep_file: Callable[[bytes], str] = hash_file) -> FolderReading:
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
            contents[name] = SkillEntry(EntryKind.NOT_KEPT, 0, unreadable(failure))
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
