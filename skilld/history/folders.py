"""Reads a skill's folder as the history sees it, and writes one from a version."""

import hashlib
import os
import stat
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from typing import NamedTuple

from skilld.base import trees
from skilld.base.files import read_file, stamp
from skilld.base.paths import read_link, within
from skilld.history.model import Contents, EntryKind, SkillEntry
from skilld.links.survey import Library
from skilld.skills import SKILL_FILE
from skilld.skills.tree import LinkRule, SkillTree, read_tree, separate_folders, unreadable

MOST_FILE_BYTES = 10 << 20
_TOO_LARGE = f"it is larger than {MOST_FILE_BYTES >> 20} MiB"


class FolderReading(NamedTuple):
    contents: Contents
    busy: frozenset[str]  # the entries that changed while they were read


class FolderLister:
    """Lists the folders of skills. Another skill, a root or a folder of skilld's inside one is left out."""

    def __init__(self, library: Library) -> None:
        self._mounts = library.mounts
        self._separate = separate_folders(library.inputs.places, library.scans)
        self._rule = LinkRule(library.scans, library.listings)

    def destinations(self, top: str, link_texts: Mapping[str, str]) -> dict[str, str]:
        """Return where each of these links of a skill leads, if it leaves the skill and is to be followed."""
        reals = {
            name: self._mounts.real(os.path.join(top, os.path.dirname(name), text))
            for name, text in link_texts.items()
        }
        followed_into = self._rule.library_of(top, reals.get(SKILL_FILE, f"{top}/{SKILL_FILE}"))
        return {
            name: real
            for name, real in reals.items()
            if not (within(real, top) or within(top, real) or self._mounts.hung_on_way_to(real))
            and not self._rule.why_not_followed(real, followed_into)
        }

    def list_with_links(self, top: str) -> tuple[SkillTree, Collection[str]]:
        """List a skill with what its followed links lead to. Also return those paths, there or not."""
        listing = self.list(top)
        links = (name for name, status in listing.statuses.items() if stat.S_ISLNK(status.st_mode))
        texts = {name: text for name in links if (text := read_link(listing.path(name)))}
        if not texts:
            return listing, ()
        reals, followed = self.destinations(top, texts), {}
        for name, real in reals.items():
            with suppress(OSError):  # then only the link's text is kept
                followed[name] = texts[name], self.list(real)
        return listing.through(followed), reals.values()

    def list(self, top: str) -> SkillTree:
        """List what is at this real path, and follow no link. Raise OSError if it cannot be read at all."""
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
        path = listing.path(name)
        try:
            contents[name] = _read_entry(path, status, keep_file)
            if stamp(os.lstat(path)) != stamp(status):
                busy.add(name)
        except (FileNotFoundError, NotADirectoryError):
            busy.add(name)
        except OSError as failure:
            contents[name] = SkillEntry(EntryKind.NOT_KEPT, 0, unreadable(failure))
    for name in listing.followed.keys() & contents.keys():
        contents[name] = contents[name]._replace(link=listing.followed[name].text)
    return FolderReading(contents, frozenset(busy))


def with_bare_links(contents: Contents) -> Contents:
    """Return what is in the skill's folder itself: each followed link as a link, without what it leads to."""
    links = {name: SkillEntry(EntryKind.LINK, 0, each.link) for name, each in contents.items() if each.link}
    below = tuple(f"{name}/" for name in links)
    return {name: each for name, each in contents.items() if not name.startswith(below)} | links


def behind_link(contents: Contents, link: str) -> Contents:
    """Return what a followed link leads to, as contents of their own."""
    names = (name for name in contents if within(name, link))
    return {name[len(link) + 1 :]: contents[name]._replace(link="") for name in names}


def _read_entry(path: str, status: os.stat_result, keep_file: Callable[[bytes], str]) -> SkillEntry:
    mode = stat.S_IMODE(status.st_mode)
    if stat.S_ISLNK(status.st_mode):
        return SkillEntry(EntryKind.LINK, 0, os.readlink(path))
    if stat.S_ISDIR(status.st_mode):
        return SkillEntry(EntryKind.FOLDER, mode)
    return SkillEntry(EntryKind.FILE, mode, keep_file(read_file(path, MOST_FILE_BYTES)))


def write_folder(top: str, contents: Contents, read: Callable[[SkillEntry], bytes]) -> None:
    """Create a new folder with these contents. A followed link becomes what it leads to."""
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
