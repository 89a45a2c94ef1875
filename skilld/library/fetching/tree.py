"""The files of an upstream, read in the same way from a repository, an archive or a folder.

An upstream is what the manual calls the SOURCE of `install`. A path is relative to its top, which has the
empty path. Nothing is written under the upstream's own names until one skill is taken, so an odd name or
link elsewhere in it does no harm.
"""

import os
import stat
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from enum import StrEnum
from typing import IO, NamedTuple

from skilld.base.paths import within
from skilld.base.problems import SkilldError
from skilld.skills.tree import NOISE

MOST_FILES = 20_000
MOST_BYTES = 200 << 20
_MOST_DEPTH = 40
_LEFT_OUT = {name.lower() for name in (*NOISE, "__MACOSX")}
_MOST_HOPS = 40


class NodeKind(StrEnum):
    FILE = "file"
    FOLDER = "folder"
    LINK = "link"
    SUBMODULE = "submodule"
    SPECIAL = "special"


class Node(NamedTuple):
    """One entry of an upstream."""

    kind: NodeKind
    mode: int = 0
    key: str = ""  # by which the tree finds the content: git's id of the object, or a local path


FOLDER = Node(NodeKind.FOLDER)


class Resolved(NamedTuple):
    """Where a path leads once its links are followed."""

    path: str
    node: Node | None  # None if nothing is there
    steps: frozenset[str]  # every path that was visited after the first link


class LeavesUpstreamError(Exception):
    """A link leads out of the upstream."""


def join(*parts: str) -> str:
    """Join paths in an upstream, of which any may be empty."""
    return "/".join(filter(None, parts))


def lies_in(path: str, folder: str) -> bool:
    """Tell whether a path in an upstream is this folder, or lies below it."""
    return not folder or within(path, folder)


def is_left_out(name: str) -> bool:
    """Tell whether an entry is git's own, or clutter that neither the preview nor the hash would show."""
    return name.lower() in _LEFT_OUT


class UpstreamGuard:
    """Checks the names of fetched entries, and keeps their number and size within the limits.

    `label` names the upstream in messages.
    """

    def __init__(self, label: str) -> None:
        self._label = label
        self._count = 0
        self._size = 0

    def refusal(self, fault: str) -> SkilldError:
        """Return the error that refuses the content for this fault."""
        return SkilldError(
            "unsafe-source", self._label, f"{self._label} is refused: {fault}.", "Tell its author."
        )

    def count(self, files: int, size: int) -> None:
        """Add to the totals of files and bytes. Raise if either is over its limit."""
        self._count, self._size = self._count + files, self._size + size
        if self._count > MOST_FILES:
            raise self.refusal(f"it has more than {MOST_FILES:,} files")
        if self._size > MOST_BYTES:
            raise self.refusal(f"it holds more than {MOST_BYTES >> 20} MiB")

    def checked_path(self, name: str) -> str | None:
        """Check and count an entry's name, and return it as a relative path, or None to leave it out."""
        parts = [part for part in name.split("/") if part not in ("", ".")]
        if name.startswith("/") or ".." in name.replace("\\", "/").split("/") or "\0" in name:
            raise self.refusal(f"the path {name} leaves its folder")
        if len(parts) > _MOST_DEPTH:
            raise self.refusal(f"it has folders more than {_MOST_DEPTH} deep")
        self.count(1, 0)
        return None if any(map(is_left_out, parts)) else "/".join(parts)

    def copy_counted(self, content: IO[bytes], file: IO[bytes]) -> None:
        """Copy a file's content, and count its real size, as a header can lie."""
        while chunk := content.read(1 << 16):
            self.count(0, len(chunk))
            file.write(chunk)


class UpstreamTree(ABC):
    """An upstream's folders and files."""

    @abstractmethod
    def children(self, folder: str) -> Mapping[str, Node]:
        """Return a folder's entries by name, or none if it is not a folder. This follows no link."""

    @abstractmethod
    def link_text(self, link: Node) -> str:
        """Return where a link points, as it is written."""

    def prefetch(self, files: Iterable[Node]) -> None:  # noqa: B027 - a local upstream has nothing to fetch
        """Download these files in one request, as they will soon be opened."""

    def open_files(self, files: Sequence[Node]) -> Iterator[IO[bytes]]:
        """Yield each file, open for reading, in order."""
        for node in files:
            with open(node.key, "rb") as file:
                yield file

    def read(self, path: str, most: int) -> bytes | None:
        """Return up to `most` bytes of the file at this path, or None if the upstream has no such file."""
        node = self.find(path)
        if node is None or node.kind is not NodeKind.FILE:
            return None
        return next(file.read(most) for file in self.open_files([node]))

    def find(self, path: str) -> Node | None:
        """Return what a path leads to, or None if that is nothing, or lies outside the upstream."""
        try:
            return self.resolve(path).node
        except LeavesUpstreamError:
            return None

    def resolve(self, path: str) -> Resolved:
        """Follow a path through the upstream's links. Raise LeavesUpstreamError if it leads out."""
        here, hops = "", 0
        node: Node | None = FOLDER
        steps: set[str] = set()
        parts = deque(path.split("/"))
        while parts:
            part = parts.popleft()
            if part == "..":
                if not here:
                    raise LeavesUpstreamError(path)
                here, node = os.path.dirname(here), node and FOLDER
            elif part not in ("", "."):
                node = self.children(here).get(part)
                if node and node.kind is NodeKind.LINK:
                    text, hops = self.link_text(node), hops + 1
                    if text.startswith("/"):
                        raise LeavesUpstreamError(path)
                    if hops > _MOST_HOPS:
                        return Resolved(join(here, part), None, frozenset(steps))
                    parts.extendleft(reversed(text.split("/")))
                    node = FOLDER
                else:
                    here = join(here, part)
            if hops:
                steps.add(here)
        return Resolved(here, node, frozenset(steps))


class FolderTree(UpstreamTree):
    """A folder on this machine. The user has named `named_path`, so it may lead through any symlink."""

    def __init__(self, top: str, named_path: str = "") -> None:
        self._top = top
        self._named_path = named_path
        self._children: dict[str, Mapping[str, Node]] = {}

    def children(self, folder: str) -> Mapping[str, Node]:
        if folder not in self._children:
            try:
                names = sorted(set(os.listdir(f"{self._top}/{folder}")) - {".git"})
            except (FileNotFoundError, NotADirectoryError):
                names = []
            self._children[folder] = {name: self._node(join(folder, name)) for name in names}
        return self._children[folder]

    def path(self, name: str) -> str:
        return f"{self._top}/{name}"

    def _node(self, path: str) -> Node:
        file = f"{self._top}/{path}"
        mode = os.lstat(file).st_mode
        if stat.S_ISDIR(mode) or (within(self._named_path, path) and os.path.isdir(file)):
            return FOLDER
        kinds = {stat.S_IFREG: NodeKind.FILE, stat.S_IFLNK: NodeKind.LINK}
        return Node(kinds.get(stat.S_IFMT(mode), NodeKind.SPECIAL), mode, file)

    def link_text(self, link: Node) -> str:
        return os.readlink(link.key)
