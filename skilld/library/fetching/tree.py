"""The files of an upstream, read in the same way from a repository, an archive or a folder.

An upstream is what the manual calls the SOURCE of `install`. A path is relative to its top, which has the
empty path. Nothing is written under the upstream's own names until one skill is taken, so an odd name or
link elsewhere in it does no harm.
"""

import errno
import os
import stat
import tarfile
import zipfile
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from enum import StrEnum
from typing import IO, Any, Literal, NamedTuple, cast

from skilld.base.paths import within
from skilld.base.problems import SkilldError
from skilld.base.unpacking import DAMAGE, UnreadableError, open_in_zip, zip_name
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


class ArchiveTree(UpstreamGuard, UpstreamTree):
    """Takes an archive's members one by one. Files are stored in `scratch` under numbers, not their names."""

    def __init__(self, scratch: str, label: str) -> None:
        super().__init__(label)
        self._scratch = scratch
        self._folders: dict[str, dict[str, Node]] = {"": {}}
        self._links: list[str] = []
        self._stored_files = 0

    def children(self, folder: str) -> Mapping[str, Node]:
        return self._folders.get(folder, {})

    def link_text(self, link: Node) -> str:
        return link.key

    def folder(self, name: str) -> None:
        if path := self.checked_path(name):
            self._add(path, FOLDER)

    def file(self, name: str, mode: int, content: IO[bytes]) -> None:
        path = self.checked_path(name)
        self._stored_files += 1
        stored = f"{self._scratch}/{self._stored_files}"
        with open(stored, "xb") as file:  # one that is left out is read too, so that it counts
            self.copy_counted(content, file)
        if path is not None:
            self._add(path, Node(NodeKind.FILE, mode, stored))

    def link(self, name: str, text: str) -> None:
        if (path := self.checked_path(name)) is not None:
            if "\0" in text or not text:
                raise self.refusal(f"it has {name} with no valid destination")
            self._add(path, Node(NodeKind.LINK, 0, text))
            self._links.append(path)

    def hard_link(self, name: str, earlier: str) -> None:
        """Take a hard link as a copy of the earlier file that it names."""
        folder, file_name = os.path.split(self.checked_path(earlier) or "")
        node = self.children(folder).get(file_name)
        if node is None or node.kind is not NodeKind.FILE:
            raise self.refusal(f"the link {name} leaves its folder")
        with open(node.key, "rb") as content:
            self.file(name, node.mode, content)

    def _add(self, path: str, node: Node) -> None:
        """Add an entry, and the folders above it."""
        folder = ""
        parts = path.split("/")
        for depth, part in enumerate(parts, 1):
            wanted = node if depth == len(parts) else FOLDER
            present = self._folders[folder].get(part)
            if not part or (present and not present == wanted == FOLDER):
                raise self.refusal(f"it has {path} twice, or a path through a link or a file")
            self._folders[folder][part] = wanted
            folder = join(folder, part)
            if wanted == FOLDER:
                self._folders.setdefault(folder, {})

    def finish(self) -> None:
        """Raise if a link leads out of the archive."""
        for path in self._links:
            try:
                self.resolve(path)
            except LeavesUpstreamError:
                raise self.refusal(f"the link {path} leaves its folder") from None


# The headers of a tar archive may take this many bytes, and this many more for each member.
_MOST_HEADER = 1 << 20
_HEADER_PER_MEMBER = 4096


def unpack_archive(path: str, out: ArchiveTree) -> None:
    """Give the archive's content to `out`. Raise if the archive is damaged or unsafe."""
    try:
        with open(path, "rb") as file:
            is_zip = file.read(2) == b"PK"
        if is_zip:
            _unzip(path, out)
        else:
            _untar(path, out)
        out.finish()
    except UnreadableError as cause:
        raise out.refusal(str(cause)) from None
    except DAMAGE as failure:
        # A damaged archive can ask for a seek before its start, which is EINVAL.
        if isinstance(failure, OSError) and failure.errno not in (None, errno.EINVAL):
            raise
        raise out.refusal("it is not a whole zip or tar archive") from failure


class _LimitedReader:
    """Passes on an archive's uncompressed bytes, and limits those that are read as headers.

    tarfile keeps a long name or an extended header in memory, however large it is.
    """

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream
        self.seek = stream.seek
        self.tell = stream.tell
        self.seekable = stream.seekable
        self.close = stream.close
        self.allowance = _MOST_HEADER  # how many more bytes may be read as headers
        self.in_content = False  # true while a member's content is being read

    def read(self, size: int) -> bytes:
        if not self.in_content:
            self.allowance -= size
            if self.allowance < 0 or size < 0:
                raise UnreadableError(f"its tar headers are larger than {_MOST_HEADER >> 20} MiB")
        return self._stream.read(size)


class _LimitedTar(tarfile.TarFile):
    """A tar archive that is read through a `_LimitedReader`.

    `TarFile.open` finds the compression, and hands the uncompressed stream to this constructor.
    """

    def __init__(self, name: str | None, mode: Literal["r"], fileobj: IO[bytes], **options: Any) -> None:
        self.reader = _LimitedReader(fileobj)
        super().__init__(name, mode, cast("IO[bytes]", self.reader), **options)


def _untar(path: str, out: ArchiveTree) -> None:
    with open(path, "rb") as file, _LimitedTar.open(fileobj=file) as archive:
        reader = archive.reader
        for member in archive:
            reader.in_content = True
            if member.isdir():
                out.folder(member.name)
            elif member.issym():
                out.link(member.name, member.linkname)
            elif member.islnk():
                out.hard_link(member.name, member.linkname)
            elif member.isreg() and (content := archive.extractfile(member)):
                out.file(member.name, member.mode, content)
            else:
                raise out.refusal(f"{member.name} is a special file")
            reader.in_content = False
            reader.allowance += _HEADER_PER_MEMBER
        # tarfile stops quietly at a cut or a bad header, and a checksum is only tested at the very end.
        reader.in_content = True
        reader.seek(archive.offset)
        tail = reader.read(_MOST_HEADER)
        if len(tail) < tarfile.BLOCKSIZE or len(tail) == _MOST_HEADER or any(tail):
            raise EOFError


def _unzip(path: str, out: ArchiveTree) -> None:
    with zipfile.ZipFile(path) as archive:
        for member in archive.infolist():
            mode, name = member.external_attr >> 16, zip_name(member).replace("\\", "/")
            if name.endswith("/"):
                out.folder(name)
                continue
            with open_in_zip(archive, member) as content:
                if stat.S_ISLNK(mode):
                    out.link(name, os.fsdecode(content.read(4096)))
                elif stat.S_IFMT(mode) in (0, stat.S_IFREG):
                    out.file(name, mode if mode & 0o777 else 0o644, content)
                else:
                    raise out.refusal(f"{name} is a special file")
