"""Copies: real folders that stand in the place of links. These are the values that the plan works with.

The modules in this package read and write copies. Only a home that has some imports them.
"""

import json
import os
import stat
from collections.abc import Collection, Mapping
from typing import NamedTuple

from skilld.base.codec import AbsolutePath, Name, decode, encode
from skilld.base.files import read_file
from skilld.base.statefile import READ_ERRORS
from skilld.skills import COPY_MARKER

MOST_BYTES = 1 << 30  # in one copy
_MARKER_VERSION = 1
_MOST_MARKER_BYTES = 1 << 15


class Marker(NamedTuple):
    """What a copy says about itself. Whoever can write to the target can forge it, so it opens no path."""

    name: Name  # of the copy's folder
    source: AbsolutePath  # where a link in its place would point
    source_hash: Name  # of what was copied
    hash: Name  # of the copy; it differs from the last on a file system that keeps no execute bit

    def to_bytes(self) -> bytes:
        return json.dumps({"version": _MARKER_VERSION, **encode(self)}, indent=2).encode() + b"\n"


DAMAGED = Marker("", "", "", "")  # stands for a marker that cannot be understood

VANISHED = "one of its files has just vanished"  # a failure that the next pass will not meet again


class Content(NamedTuple):
    """What a copy of one source holds. Entries are given by their paths inside the copy."""

    hash: str = ""  # empty if it is not known yet
    folders: Mapping[str, int] = {}  # with their modes
    files: Mapping[str, str] = {}  # with the real path to copy from
    links: Mapping[str, str] = {}  # the symlinks that are not followed, with where they lead
    gaps: Mapping[str, str] = {}  # those links, and the special files, with why the copy lacks their content
    read_from: frozenset[str] = frozenset()  # every real path that it depends on
    failure: str = ""  # why no copy can be made now
    is_large: bool = False  # it takes long to copy


class NewCopy(NamedTuple):
    """A copy that is to be made."""

    source: str
    content: Content


Hashes = Mapping[str, tuple[str, str]]  # a folder's real path -> the stamp of its entries, and their hash


class Copies(NamedTuple):
    """All that a survey has learnt about the copies and their sources."""

    contents: Mapping[str, Content] = {}  # by the path of each source that is to be copied
    edited: frozenset[str] = frozenset()  # the real paths of the copies that no longer match their markers
    hashes: Hashes = {}  # to remember for the next pass
    settled: bool = True  # False if something changed so lately that its hash could not be remembered
    large: frozenset[str] = frozenset()  # the real paths of the folders that take long to copy or to delete


class RightCopies(NamedTuple):
    """The copies that the daemon's last pass found right. Its next pass need not read them or their sources.

    One may have been edited since. That loses nothing, as a copy is read again before it is changed.
    """

    markers: Mapping[str, Mapping[str, Marker]] = {}  # by a target's real path, and then by name
    read_from: Mapping[str, frozenset[str]] = {}  # as in `Content`, by the path of each source

    def without(self, changed: Collection[str]) -> "RightCopies":
        """Return those that a change to these real paths leaves right."""
        touched = {*changed, *map(os.path.dirname, changed)}
        read_from = {path: each for path, each in self.read_from.items() if touched.isdisjoint(each)}
        markers = {
            real: {
                name: marker
                for name, marker in each.items()
                if marker.source in read_from and f"{real}/{name}" not in touched
            }
            for real, each in self.markers.items()
        }
        return RightCopies(markers, read_from)


def read_marker(folder: str) -> Marker | None:
    """Return the marker in this folder, or None if it has none."""
    path = f"{folder}/{COPY_MARKER}"
    try:
        is_file = stat.S_ISREG(os.lstat(path).st_mode)
    except OSError:
        return None
    try:
        content = json.loads(read_file(path, _MOST_MARKER_BYTES)) if is_file else {}
        marker = decode(Marker, content)
        is_valid = content["version"] == _MARKER_VERSION
    except FileNotFoundError:  # a pass has just taken the copy away
        return None
    except READ_ERRORS:
        return DAMAGED
    return marker if is_valid and all(marker) else DAMAGED
