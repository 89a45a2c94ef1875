"""Hashes sources and copies, and tells whether somebody has edited a copy."""

import errno
import os
import stat
from collections.abc import Mapping
from contextlib import suppress

from skilld.base.files import is_refused_a_lease
from skilld.links.copies import DAMAGED, MOST_BYTES, Hashes, Marker, read_marker
from skilld.skills import COPY_MARKER
from skilld.skills.tree import SkillTree, digest_of, identity, read_tree

_WRITTEN_BY_USE = ("__pycache__", ".DS_Store")  # these appear when a copy is merely run or looked at
_LARGE_BYTES = 64 << 20
_LARGE_ENTRIES = 2000


class Hasher:
    """Hashes folders for one pass. It opens no file of a folder in which nothing changed since the last."""

    def __init__(self, last: Hashes) -> None:
        self._last = last
        self.hashes: dict[str, tuple[str, str]] = {}
        self.settled = True
        self.large: set[str] = set()

    def keep(self, top: str) -> None:
        """Remember the last hash of a folder that this pass does not read."""
        if top in self._last:
            self.hashes[top] = self._last[top]

    def hash(self, listing: SkillTree, paths: Mapping[str, str]) -> str:
        """Return what `digest_at` gives for these entries. `paths` has those that lie elsewhere."""
        size = sum(status.st_size for status in listing.statuses.values())
        if size > _LARGE_BYTES or len(listing.statuses) > _LARGE_ENTRIES:
            self.large.add(listing.top)
        if size > MOST_BYTES:
            raise OSError(errno.EFBIG, f"It is larger than {MOST_BYTES >> 30} GiB", listing.top)
        stamp = listing.stamp()
        last_stamp, digest = self._last.get(listing.top, ("", ""))
        if not stamp or stamp != last_stamp:
            digest = digest_of(
                {
                    name: identity(paths.get(name) or f"{listing.top}/{name}", status)
                    for name, status in listing.statuses.items()
                    if not stat.S_ISDIR(status.st_mode)
                }
            )
        if stamp:
            self.hashes[listing.top] = stamp, digest
        else:
            self.settled = False
        return digest

    def matches(self, folder: str, marker: Marker) -> bool:
        """Tell whether the copy holds just what its marker says, and could be removed whole."""
        try:
            listing = read_tree(folder)
            return (
                marker != DAMAGED
                and not listing.not_kept
                and all(_is_worthless(folder, name) for name in listing.left_out)
                and all(_can_be_emptied(each) for each in listing.statuses.values())
                and self.hash(listing, {}) == marker.hash
            )
        except OSError:
            return False


def _is_worthless(folder: str, name: str) -> bool:
    """Tell whether an entry that the hash leaves out may go with the copy. A `.git` may not, for example."""
    if name == COPY_MARKER:
        return True
    path = f"{folder}/{name}"
    is_removable = not stat.S_ISDIR(os.lstat(path).st_mode) or os.access(path, os.R_OK | os.W_OK | os.X_OK)
    return os.path.basename(name) in _WRITTEN_BY_USE and is_removable


def _can_be_emptied(status: os.stat_result) -> bool:
    return not stat.S_ISDIR(status.st_mode) or status.st_mode & stat.S_IRWXU == stat.S_IRWXU


def is_unedited(folder: str, marker: Marker | None = None) -> bool:
    """Tell, from its bytes, whether this is a copy that nobody has edited or is about to edit.

    If a marker is given, the copy must have that one.
    """
    found = None if os.path.islink(folder) else read_marker(folder)
    if found is None or marker not in (None, found):
        return False
    return not file_being_written(folder) and Hasher({}).matches(folder, found)


def file_being_written(folder: str) -> str | None:
    """Return a file in the copy that some program has open for writing. Only Linux can tell."""
    with suppress(OSError):
        if not is_refused_a_lease(f"{folder}/{COPY_MARKER}"):
            files = (name for name, each in read_tree(folder).statuses.items() if stat.S_ISREG(each.st_mode))
            return next((name for name in files if is_refused_a_lease(f"{folder}/{name}")), None)
    return None
