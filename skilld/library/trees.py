"""Hashes, copies, compares and removes a file, a link or a whole folder."""

import difflib
import errno
import hashlib
import os
import shutil
import stat
from collections.abc import Collection, Iterator
from contextlib import suppress

from skilld.system.files import read_file
from skilld.system.paths import trace_path, within, within_any

NOISE = (".git", "__pycache__", ".DS_Store")  # copied, but no reason to call two skills different
_MOST_FOLLOWED = 4
_MOST_DIFFED = 1 << 20


def entries(top: str, below: str = "") -> Iterator[tuple[str, os.stat_result]]:
    """Every file and link in a folder, by its relative name. A lone file or link has the empty name."""
    status = os.lstat(top + below)
    if not stat.S_ISDIR(status.st_mode):
        yield below[1:], status
        return
    for name in sorted(os.listdir(top + below)):
        if name not in NOISE:
            yield from entries(top, f"{below}/{name}")


def _join(top: str, name: str) -> str:
    return f"{top}/{name}" if name else top


def _identity(path: str, status: os.stat_result) -> str:
    if stat.S_ISLNK(status.st_mode):
        return f"link {os.readlink(path)}"
    if not stat.S_ISREG(status.st_mode):
        raise OSError(errno.EINVAL, "It is a special file, which cannot be copied", path)
    with open(path, "rb") as file:
        kind = "script" if status.st_mode & 0o100 else "file"
        return f"{kind} {hashlib.file_digest(file, 'sha256').hexdigest()}"


def _identities(top: str) -> dict[str, str]:
    return {name: _identity(_join(top, name), status) for name, status in entries(top)}


def digest(top: str, without: Collection[str] = ()) -> str:
    """Of names, contents, link texts and the execute bit: what git keeps. It is stored in lock files."""
    identities = ((name, identity) for name, identity in _identities(top).items() if name not in without)
    listing = b"".join(os.fsencode(f"{name}\0{identity}\0") for name, identity in identities)
    return "sha256:" + hashlib.sha256(listing).hexdigest()


def copy(old: str, new: str, doomed: Collection[str] | None = None) -> None:
    """With all modes and times.

    With `doomed`, the copy is to be used in a new place, so its links must still work there once the doomed
    real paths are gone.
    """

    def link(source: str, destination: str, depth: int) -> None:
        text = os.readlink(source)
        real, via_links = trace_path(source)
        stays_inside = not text.startswith("/") and all(within(path, old) for path in (real, *via_links))
        if (
            doomed is None
            or (stays_inside and f"../{os.path.basename(old)}/" not in text)
            or not os.path.exists(real)
        ):
            os.symlink(text, destination)
        elif within(real, old):
            os.symlink(os.path.relpath(f"{new}{real[len(old) :]}", os.path.dirname(destination)), destination)
        elif not within_any(real, doomed):
            os.symlink(text if text.startswith("/") and len(via_links) == 1 else real, destination)
        elif depth < _MOST_FOLLOWED:
            one(real, destination, depth + 1)
        else:
            raise OSError(errno.ELOOP, os.strerror(errno.ELOOP), source)

    def one(source: str, destination: str, depth: int = 0) -> None:
        mode = os.lstat(source).st_mode
        if stat.S_ISLNK(mode):
            link(source, destination, depth)
        elif stat.S_ISDIR(mode):
            os.mkdir(destination, 0o700)
            for name in os.listdir(source):
                one(f"{source}/{name}", f"{destination}/{name}", depth)
            shutil.copystat(source, destination)
        elif stat.S_ISREG(mode):
            with open(source, "rb") as reader, open(destination, "xb") as writer:
                shutil.copyfileobj(reader, writer)
                writer.flush()
                os.fsync(writer.fileno())  # the original may be gone before the cache is written
            shutil.copystat(source, destination)
        elif not stat.S_ISSOCK(mode):  # git's file monitor leaves one, and it holds nothing
            raise OSError(errno.EINVAL, "It is a special file, which cannot be copied", source)

    one(old, new)


def erase(path: str) -> None:
    """Only ever for skilld's own copies. Read-only folders go too."""
    with suppress(FileNotFoundError):
        if not stat.S_ISDIR(os.lstat(path).st_mode):
            return os.unlink(path)
        with suppress(PermissionError):
            os.chmod(path, 0o700)
        for name in os.listdir(path):
            erase(f"{path}/{name}")
        os.rmdir(path)
    return None


def unified(old: bytes, new: bytes, old_label: str, new_label: str) -> list[str]:
    """The lines of a unified diff, with every carriage return and a missing last line end in view."""
    if old == new:
        return []
    if b"\0" in old + new or max(len(old), len(new)) > _MOST_DIFFED:
        return [f"Binary or large files {old_label} and {new_label} differ"]
    sides = [[line.decode(errors="surrogateescape") for line in _lines(data)] for data in (old, new)]
    result = []
    for line in difflib.unified_diff(sides[0], sides[1], old_label, new_label):
        result += [line[:-1]] if line.endswith("\n") else [line, "\\ No newline at end of file"]
    return result


def _lines(data: bytes) -> list[bytes]:
    *whole, rest = data.split(b"\n")
    return [*(line + b"\n" for line in whole), *([rest] if rest else [])]


def compare(old: str, new: str, old_label: str, new_label: str) -> list[str]:
    """The same for two folders."""
    sides = [(old, _identities(old)), (new, _identities(new))]
    result = []
    for name in sorted({name for _, identities in sides for name in identities}):
        kinds = [identities.get(name, "nothing").partition(" ") for _, identities in sides]
        if kinds[0] == kinds[1]:
            continue
        if kinds[0][0] != kinds[1][0]:
            result.append(f"{name}: {kinds[0][0]} in {old_label}, {kinds[1][0]} in {new_label}")
        contents = [
            read_file(_join(top, name), _MOST_DIFFED + 1) if kind in ("file", "script") else os.fsencode(rest)
            for (top, _), (kind, _, rest) in zip(sides, kinds, strict=True)
        ]
        result += unified(contents[0], contents[1], _join(old_label, name), _join(new_label, name))
    return result
