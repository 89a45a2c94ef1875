"""Reads the files in an archive, and in the archives inside it, with bounded memory, disk and time.

It is for looking at any file that may be an archive. So it refuses nothing, and goes on past damage.
`install` is strict, and shares only the reading of a zip's members.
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
from contextlib import contextmanager, suppress
from copy import copy
from functools import partial
from typing import IO, Any, NamedTuple, cast

MOST_BYTES = 256 << 20  # that come out of one archive, at all levels together
MOST_ENTRIES = 100_000
_MOST_LEVELS = 8  # a .tar.gz has two
_MOST_AT_ONCE = 16 << 20  # in memory
_PIECE = 1 << 20
_UTF8_FLAG = 0x800
_UNICODE_PATH = 0x7075  # the extra field of a zip's member that has its name in UTF-8
DAMAGE = (
    *(OSError, EOFError, ValueError, IndexError, OverflowError, MemoryError, RecursionError),
    *(NotImplementedError, tarfile.TarError, zipfile.BadZipFile, struct.error, zlib.error, lzma.LZMAError),
)

_Members = Iterator[tuple[str, Callable[[], Any]]]  # each name, and what opens its content


class Entry(NamedTuple):
    """One file, link or folder of an archive."""

    name: str  # with the names of the archives around it, but for the outermost
    content: IO[bytes]  # open until the next entry is asked for
    is_archive: bool  # then its own entries came just before it


class UnreadableError(Exception):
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
                raise UnreadableError("it lies inside too many archives")
            for own_name, open_member in members(cast("IO[bytes]", _SmallReads(file))):
                name = "/".join(filter(None, (outer, own_name)))
                self._count(name)
                # A copy can be read twice, which a compressed stream allows only by starting again.
                with tempfile.SpooledTemporaryFile(_MOST_AT_ONCE) as spooled:
                    with self._noting_gap(name), open_member() as content:
                        while self._bytes <= MOST_BYTES and (piece := content.read1(_PIECE)):
                            self._bytes += spooled.write(piece)
                    yield from self._entries_of(spooled, name, level + 1)
                    yield Entry(name, spooled, is_archive(spooled))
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
        except UnreadableError as cause:
            self.gaps.append((name, str(cause)))
        except DAMAGE:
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
            raise UnreadableError("its list of entries is too large")
        return self._file.read(_MOST_AT_ONCE if size < 0 else size)


def _zip_members(file: IO[bytes]) -> _Members:
    with zipfile.ZipFile(file) as archive:
        yield from ((zip_name(each), partial(open_in_zip, archive, each)) for each in archive.infolist())


def zip_name(member: zipfile.ZipInfo) -> str:
    """Return a member's name. Many programs write UTF-8 without the flag that says so."""
    extra = member.extra
    while len(extra) >= 4:
        kind, size = struct.unpack_from("<HH", extra)
        if kind == _UNICODE_PATH and size > 5:  # a version and a checksum come first
            return extra[9 : 4 + size].decode(errors="replace")
        extra = extra[4 + size :]
    if not member.flag_bits & _UTF8_FLAG:
        with suppress(UnicodeError):
            return member.filename.encode("cp437").decode()
    return member.filename


def open_in_zip(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> IO[bytes]:
    """Open a member so that a small read takes little memory. Raise UnreadableError if it cannot be."""
    if member.flag_bits & 1:
        raise UnreadableError("it is encrypted")
    if member.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        return archive.open(member)
    if member.compress_type not in (zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA):
        raise UnreadableError("it is compressed by a method that skilld does not read")
    # With these two, zipfile sets no limit to what one piece expands to. So it only cuts out the packed
    # bytes, and checks the unpacked ones.
    packed, unpacked = copy(member), copy(member)
    packed.compress_type = unpacked.compress_type = zipfile.ZIP_STORED
    packed.file_size, unpacked.compress_size = member.compress_size, member.file_size
    del packed.CRC
    stream = archive.open(packed)
    unpack = bz2.BZ2File if member.compress_type == zipfile.ZIP_BZIP2 else _zipped_lzma
    return cast("IO[bytes]", zipfile.ZipExtFile(unpack(stream), "r", unpacked))


def _zipped_lzma(stream: IO[bytes]) -> lzma.LZMAFile:
    bits, dictionary = struct.unpack("<4xBI", stream.read(9))
    options = {
        "lc": bits % 9,
        "lp": bits // 9 % 5,
        "pb": bits // 45,
        "dict_size": min(dictionary, MOST_BYTES),
    }
    return lzma.LZMAFile(stream, format=lzma.FORMAT_RAW, filters=[{"id": lzma.FILTER_LZMA1, **options}])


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
    raise UnreadableError("it is a kind of archive that skilld does not read")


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
