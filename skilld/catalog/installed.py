"""Compares the managed root with its lock file, which another machine may have changed.

A folder that differs from the lock file's hash was either edited, or installed from an earlier entry. To tell
which, each machine remembers the entry that each of its folders was installed from.
"""

import os
from collections.abc import Collection, Mapping
from typing import NamedTuple

from skilld.catalog import SKILL_FILE, Source
from skilld.catalog.lockformat import BUNDLED, LockedFolder, LockEntry, read_lock_file
from skilld.catalog.scan import RootScan
from skilld.problems import Problem, SkilldError
from skilld.system.paths import LOCK_FILE, within_any

Entries = Mapping[LockedFolder, LockEntry]


class LockState(NamedTuple):
    """The lock file, and how the managed root stands to it. Each skill is given by its key in that file."""

    locked: Entries = {}
    installed: Entries = {}  # what each folder on this machine was installed from
    sources: Mapping[str, Source] = {}
    missing: tuple[str, ...] = ()  # in the lock file, and not here
    behind: tuple[str, ...] = ()  # here, but installed from another version than the lock file has
    dropped: tuple[str, ...] = ()  # installed here, and no longer in the lock file
    failure: Problem | None = None  # why the lock file cannot be read

    def installed_for(self, source: Source) -> LockEntry | None:
        """Return the entry that this source was installed from, if it was."""
        folders = (os.path.basename(source.path), source.name)
        return next((self.installed[each] for each in folders if self.sources.get(each) == source), None)

    def installed_by_path(self) -> dict[str, LockEntry]:
        return {source.path: self.installed[folder] for folder, source in self.sources.items()}


def compare_with_lock_file(managed: RootScan, held: Collection[str], last_installed: Entries) -> LockState:
    """Read the managed root's lock file. Only a folder whose entry has changed is hashed."""
    path = f"{managed.root.path}/{LOCK_FILE}"
    if managed.failure or not os.path.lexists(path):
        return LockState(installed=last_installed)
    try:
        _, locked = read_lock_file(path)
    except SkilldError as failure:
        return LockState(installed=last_installed, failure=failure.problem)
    # The user may have moved a skill into a category, or renamed its folder.
    by_folder = {source.name: source for source in managed.sources}
    by_folder |= {
        os.path.basename(each.path): each for each in sorted(managed.sources, key=_depth, reverse=True)
    }
    sources = {folder: by_folder[folder] for folder in {**locked, **last_installed} if folder in by_folder}
    # A skill that is away, as during a save, is still what it was when it comes back.
    installed = {
        folder: entry for folder, entry in last_installed.items() if folder in locked or folder in sources
    }
    behind = []
    for folder in sorted(locked.keys() & sources.keys()):
        entry = locked[folder]
        # A machine that remembers nothing takes the lock file at its word. On any other, a folder that it
        # does not remember was there before its entry.
        unknown = LockEntry(entry.origin._replace(commit=None), hash="")
        last = installed.get(folder, unknown if last_installed else entry)
        if last.hash == entry.hash or _has_arrived(sources[folder], entry, last, path):
            installed[folder] = entry
        else:
            installed[folder] = last
            if entry.origin.kind != BUNDLED:  # each release of skilld has its own
                behind.append(folder)
    absent = sorted(locked.keys() - sources.keys())
    return LockState(
        locked=locked,
        installed=installed,
        sources=sources,
        missing=tuple(each for each in absent if not within_any(f"{managed.root.path}/{each}", held)),
        behind=tuple(behind),
        dropped=tuple(sorted(sources.keys() - locked.keys())),
    )


def _has_arrived(source: Source, entry: LockEntry, last: LockEntry, lock_file: str) -> bool:
    """Tell whether a folder has come to a new entry's version together with that entry, as by a git pull."""
    if is_modified(source, entry) is False:
        return True
    from skilld.git.commands import is_tracked  # it imports subprocess, which is slow

    # If git has both, it has brought the new version with the other machine's edits.
    return (
        bool(is_modified(source, last))
        and is_tracked(f"{source.real}/{SKILL_FILE}")
        and is_tracked(lock_file)
    )


def _depth(source: Source) -> int:
    return source.path.count("/")


def is_modified(source: Source, entry: LockEntry) -> bool | None:
    """Tell whether a skill's files differ from this entry's, or return None if they cannot be read."""
    from skilld.catalog.tree import digest_at  # most surveys save importing hashlib and shutil

    try:
        return digest_at(source.real) != entry.hash
    except OSError:
        return None


def has_edits(source: Source, entry: LockEntry) -> bool | None:
    """Tell whether a skill differs from its origin. The hash of an adopted one may include earlier edits."""
    modified = is_modified(source, entry)
    return None if entry.folder_ids and not modified else modified
