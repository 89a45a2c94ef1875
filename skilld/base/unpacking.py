"""Reads the files in an archive, and in the archives inside it, with bounded memory, disk and time.

It is for looking at any file that may be an archive. So it refuses nothing, and goes on past damage.
"""

import bz2
import gzip
import io
import lzma
import os
import re
import struct
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import IO, Any, NamedTuple, cast

MOST_BYTES = 256 << 20  # that come out of one archive, at all levels together
MOST_ENTRIES = 100_000
_MOST_LEVELS = 8  # a .tar.gz has two
_MOST_AT_ONCE = 16 << 20  # in memory
_PIECE = 1 << 20
_DAMAGE = (
    *(OSError, EOFError, ValueError, IndexError, OverflowError, MemoryError, RecursionError),
    *(NotImplementedError, tarfile.TarError, zipfile.BadZipFile, struct.error, zlib.error, lzma.LZMAError),
)

_Members = Iterator[tuple[str, Callable[[], Any]]]  # each name, and what opens its content


class Entry(NamedTuple):
    """One file, link or folder of an archive."""

    name: str  # with the names of the archives around it, but for the outermost
    content: IO[bytes]  # open until the next entry is asked for
    is_archive: bool  # then its own entries came just before it


class _UnreadableError(Exception):
    """A part of an archive cannot be read. The text says why."""


class _LimitError(Exception):
    """No more of the archive is read. The text says why."""


def is_archive(file: IO[bytes]) -> bool:
    """Tell by a file's first bytes, and go back to its start."""
    return _reader_for(file) is not None


class Unpacking:
    """One reading of one archive."""

    def __init__(self) -> None:
        self.gaps: list[tuple[str, str]] = []  # what was not read whole: its name, if it has one, and why
        self._bytes = 0
        self._entries = 0

    def entries(self, file: IO[bytes]) -> Iterator[Entry]:
        """Yield all that can be read. A file that is no archive has no entries."""
        try:
            yield from self._entries_of(file, "", level=1)
        except _LimitError as limit:
            self.gaps.append(("", str(limit)))

    def _entries_of(self, file: IO[bytes], outer: str, level: int) -> Iterator[Entry]:
        if (members := _reader_for(file)) is None:
            return
        with self._noting_gap(outer):
            if level > _MOST_LEVELS:
                raise _UnreadableError("it lies inside too many archives")
            for own_name, open_member in members(cast("IO[bytes]", _SmallReads(file))):
                name = "/".join(filter(None, (outer, own_name)))
                self._count(name)
                # A copy can be read twice, which a compressed stream allows only by starting again.
                with tempfile.SpooledTemporaryFile(_MOST_AT_ONCE) as copy:
                    with self._noting_gap(name), open_member() as content:
                        while self._bytes <= MOST_BYTES and (piece := content.read1(_PIECE)):
                            self._bytes += copy.write(piece)
                    yield from self._entries_of(copy, name, level + 1)
                    yield Entry(name, copy, is_archive(copy))
                if self._bytes > MOST_BYTES:
                    raise _LimitError(f"it unpacks to more than {MOST_BYTES >> 20} MiB")

    def _count(self, name: str) -> None:
        self._bytes += len(name)
        self._entries += 1
        if self._entries > MOST_ENTRIES:
            raise _LimitError(f"it has more than {MOST_ENTRIES:,} entries")

    @contextmanager
    def _noting_gap(self, name: str) -> Iterator[None]:
        try:
            yield
        except _UnreadableError as cause:
            self.gaps.append((name, str(cause)))
        except _DAMAGE:
            self.gaps.append((name, "it is damaged or cut short"))


class _SmallReads:
    """A file that refuses a huge read. zipfile and tarfile read a list or a header whole, however large."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self.seek = file.seek
        self.tell = file.tell
        self.seekable = file.seekable

    def read(self, size: int = -1) -> bytes:
        if size > _MOST_AT_ONCE:
            raise _UnreadableError("its list of entries is too large")
        return self._file.read(_MOST_AT_ONCE if size < 0 else size)


def _zip_members(file: IO[bytes]) -> _Members:
    def open_member(member: zipfile.ZipInfo) -> IO[bytes]:
        if member.flag_bits & 1:
            raise _UnreadableError("it is encrypted")
        # With the other methods, zipfile sets no limit to what one piece expands to.
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise _UnreadableError("it is compressed by a method that skilld does not read")
        return archive.open(member)

    with zipfile.ZipFile(file) as archive:
        yield from ((member.filename, partial(open_member, member)) for member in archive.infolist())


def _tar_members(file: IO[bytes]) -> _Members:
    with tarfile.open(fileobj=file, mode="r:") as archive:
        for member in archive:
            if member.isreg():
                yield member.name, partial(archive.extractfile, member)
            else:
                yield member.name, partial(io.BytesIO, os.fsencode(member.linkname))
        # tarfile stops quietly at a bad header.
        file.seek(archive.offset)
        while rest := file.read(_PIECE):
            if rest.strip(b"\0"):
                raise EOFError


def _only_member(open_stream: Callable[[IO[bytes]], object], file: IO[bytes]) -> _Members:
    yield "", partial(open_stream, file)


def _no_members(_: IO[bytes]) -> _Members:
    raise _UnreadableError("it is a kind of archive that skilld does not read")


# How each kind of archive starts -> what lists its members.
_READERS: dict[bytes, Callable[[IO[bytes]], _Members]] = {
    rb"(?s).{257}ustar(?:\0|  \0)": _tar_members,
    rb"(?:#!.*\n)?PK\x03\x04": _zip_members,  # a program can be a zip with a first line
    rb"\x1f\x8b\x08": partial(_only_member, gzip.open),
    rb"BZh[1-9]1AY&SY": partial(_only_member, bz2.open),
    rb"\xfd7zXZ\0": partial(_only_member, lzma.open),
    rb"7z\xbc\xaf\x27\x1c|Rar!\x1a\x07|\x28\xb5\x2f\xfd": _no_members,  # the last is Zstandard
}


def _reader_for(file: IO[bytes]) -> Callable[[IO[bytes]], _Members] | None:
    file.seek(0)
    head = file.read(tarfile.BLOCKSIZE)
    file.seek(0)
    return next((reader for start, reader in _READERS.items() if re.match(start, head)), None)
