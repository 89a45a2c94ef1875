"""Reads a zip or tar archive as a tree, and refuses one that is unsafe."""

import errno
import os
import stat
import tarfile
import zipfile
from collections.abc import Mapping
from typing import IO, Any, Literal, cast

from skilld.base.unpacking import DAMAGE, UnreadableError, open_in_zip, zip_name
from skilld.library.fetching.tree import (
    FOLDER,
    LeavesUpstreamError,
    Node,
    NodeKind,
    UpstreamGuard,
    UpstreamTree,
    join,
)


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
