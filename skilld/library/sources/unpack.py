"""Writes out fetched content, and refuses all of it if any part is unsafe or too much."""

import errno
import lzma
import os
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any, Literal, cast

from skilld.library.trees import NOISE
from skilld.problems import SkilldError, reason
from skilld.system.paths import within

MOST_FILES = 20_000
MOST_BYTES = 200 << 20
_MOST_DEPTH = 40
_MOST_HEADER = 1 << 20
_HEADER_PER_MEMBER = 4096
_LEFT_OUT = {name.lower() for name in (*NOISE, "__MACOSX")}


class Unpacker:
    """Links are made last, so that nothing is ever written through one."""

    def __init__(self, top: str, label: str) -> None:
        os.makedirs(top, exist_ok=True)
        self.top = os.path.realpath(top)
        self._label = label
        self._links: dict[str, str] = {}
        self._count = 0
        self._size = 0

    def refusal(self, fault: str) -> SkilldError:
        remedy = "Nothing was installed. Name other skills of it, or in a repository one folder, with --path."
        return SkilldError("unsafe-source", self._label, f"{self._label} is refused: {fault}.", remedy)

    def count(self, files: int, size: int) -> None:
        self._count, self._size = self._count + files, self._size + size
        if self._count > MOST_FILES:
            raise self.refusal(f"it has more than {MOST_FILES:,} files")
        if self._size > MOST_BYTES:
            raise self.refusal(f"it holds more than {MOST_BYTES >> 20} MiB")

    def _place(self, name: str) -> str | None:
        """None for git's own files, and for debris that neither the preview nor the hash would show."""
        parts = [part for part in name.split("/") if part not in ("", ".")]
        if name.startswith("/") or ".." in name.replace("\\", "/").split("/") or "\0" in name:
            raise self.refusal(f"the path {name} leaves its folder")
        if len(parts) > _MOST_DEPTH:
            raise self.refusal(f"it has folders more than {_MOST_DEPTH} deep")
        self.count(1, 0)
        return None if _LEFT_OUT & {part.lower() for part in parts} else "/".join([self.top, *parts])

    @contextmanager
    def _writing(self, name: str) -> Iterator[None]:
        try:
            yield
        except OSError as failure:
            if failure.errno in (errno.EEXIST, errno.ENOTDIR, errno.EISDIR):
                raise self.refusal(f"it has {name} twice, or a path through a link or a file") from failure
            if failure.errno in (errno.ENAMETOOLONG, errno.ENOENT, errno.EILSEQ):
                raise self.refusal(f"{name[:200]} cannot be written: {reason(failure)}") from failure
            raise

    def folder(self, name: str) -> None:
        if place := self._place(name):
            with self._writing(name):
                os.makedirs(place, exist_ok=True)

    def file(self, name: str, mode: int, content: IO[bytes]) -> None:
        place = self._place(name)
        with self._writing(name):
            if place:
                os.makedirs(os.path.dirname(place), exist_ok=True)
            with open(place or os.devnull, "xb" if place else "wb") as file:
                while chunk := content.read(1 << 16):
                    self.count(0, len(chunk))  # what comes, not what a header claims
                    file.write(chunk)
            if place:
                os.chmod(place, mode & 0o777 & ~stat.S_IWOTH | stat.S_IRUSR)

    def link(self, name: str, text: str) -> None:
        if place := self._place(name):
            if place in self._links or "\0" in text:
                raise self.refusal(f"it has {name} twice, or with no valid destination")
            with self._writing(name):
                os.makedirs(os.path.dirname(place), exist_ok=True)
            self._links[place] = text

    def again(self, name: str, earlier: str) -> None:
        """A hard link, which becomes a copy."""
        place = self._place(earlier)
        if not (place and os.path.isfile(place)):
            raise self.refusal(f"the link {name} leaves its folder")
        with open(place, "rb") as content:
            self.file(name, os.stat(place).st_mode, content)

    def finish(self) -> str:
        for place, text in self._links.items():
            with self._writing(os.path.relpath(place, self.top)):
                os.symlink(text, place)
        for place, text in self._links.items():
            # The folder will get another name, so a link may not even pass through its parent.
            depth = os.path.relpath(place, self.top).count("/")
            climbs = os.path.normpath("x/" * depth + text).partition("/")[0] == ".."
            if text.startswith("/") or climbs or not within(os.path.realpath(place), self.top):
                raise self.refusal(f"the link {os.path.relpath(place, self.top)} leaves its folder")
        return self.top


def copy_folder(source: str, out: Unpacker, below: str = "") -> None:
    with os.scandir(source) as listing:
        entries = sorted(listing, key=lambda entry: entry.name)
    for entry in entries:
        name, mode = below + entry.name, entry.stat(follow_symlinks=False).st_mode
        if entry.name == ".git":
            continue
        if stat.S_ISLNK(mode):
            out.link(name, os.readlink(entry.path))
        elif stat.S_ISDIR(mode):
            out.folder(name)
            copy_folder(entry.path, out, f"{name}/")
        elif stat.S_ISREG(mode):
            with open(entry.path, "rb") as content:
                out.file(name, mode, content)
        else:
            raise out.refusal(f"{name} is a special file")


def unpack_archive(path: str, out: Unpacker) -> None:
    try:
        with open(path, "rb") as file:
            is_zip = file.read(2) == b"PK"
        _unzip(path, out) if is_zip else _untar(path, out)
    except _HugeHeaderError:
        raise out.refusal(f"its tar headers are larger than {_MOST_HEADER >> 20} MiB") from None
    except (
        tarfile.TarError,
        zipfile.BadZipFile,
        zlib.error,
        lzma.LZMAError,
        EOFError,
        ValueError,
        RuntimeError,
        OSError,
    ) as failure:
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
        self.seek, self.tell, self.seekable, self.close = (
            stream.seek,
            stream.tell,
            stream.seekable,
            stream.close,
        )
        self.allowance = _MOST_HEADER
        self.in_content = False

    def read(self, size: int) -> bytes:
        if not self.in_content:
            self.allowance -= size
            if self.allowance < 0 or size < 0:
                raise _HugeHeaderError
        return self._stream.read(size)


class _HugeHeaderError(Exception):
    pass


class _LimitedTar(tarfile.TarFile):
    """`TarFile.open` finds the compression, and hands the uncompressed stream to this constructor."""

    def __init__(self, name: str | None, mode: Literal["r"], fileobj: IO[bytes], **options: Any) -> None:
        self.reader = _LimitedReader(fileobj)
        super().__init__(name, mode, cast("IO[bytes]", self.reader), **options)


def _untar(path: str, out: Unpacker) -> None:
    with open(path, "rb") as file, _LimitedTar.open(fileobj=file) as archive:
        reader = archive.reader
        for member in archive:
            reader.in_content = True
            if member.isdir():
                out.folder(member.name)
            elif member.issym():
                out.link(member.name, member.linkname)
            elif member.islnk():
                out.again(member.name, member.linkname)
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


def _unzip(path: str, out: Unpacker) -> None:
    with zipfile.ZipFile(path) as archive:
        for member in archive.infolist():
            mode, name = member.external_attr >> 16, member.filename.replace("\\", "/")
            if name.endswith("/"):
                out.folder(name)
                continue
            with archive.open(member) as content:
                if stat.S_ISLNK(mode):
                    out.link(name, os.fsdecode(content.read(4096)))
                elif stat.S_IFMT(mode) in (0, stat.S_IFREG):
                    out.file(name, mode if mode & 0o777 else 0o644, content)
                else:
                    raise out.refusal(f"{name} is a special file")
