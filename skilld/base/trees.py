"""Copies, flushes and removes a file, a link or a whole folder."""

import errno
import os
import shutil
import stat
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from skilld.base.files import walk
from skilld.base.paths import trace_path, within, within_any

MOST_DEPTH = 200  # of the folders in a skill; Python's own functions recurse, and fail before 1,000
TOO_DEEP = f"it has folders more than {MOST_DEPTH} deep"
_MOST_FOLLOWED = 4  # how deep links may be nested, where each is replaced by its content
_THREADS = 16


def join(top: str, name: str) -> str:
    """Return the path of an entry. The empty name stands for `top` itself."""
    return f"{top}/{name}" if name else top


def copy(old: str, new: str, removed: Collection[str] | None = None, without: Collection[str] = ()) -> None:
    """Copy a file, a link or a folder, with its modes and times. `without` are paths in it to leave out.

    Without `removed`, symlinks are copied as they are. With it, they are rewritten so that they work in the
    new place, even after the real paths in `removed` are gone. A copy that is to last needs `flush` too.
    """
    _Copy(old, new, removed, {f"{new}/{name}" for name in without}).entry(old, new)


class _Copy(NamedTuple):
    old: str
    new: str
    removed: Collection[str] | None
    left_out: Collection[str]  # paths in the copy

    def entry(self, source: str, destination: str, followed: int = 0) -> None:
        mode = os.lstat(source).st_mode
        if stat.S_ISLNK(mode):
            self._link(source, destination, followed)
        elif stat.S_ISDIR(mode):
            if destination.count("/", len(self.new)) > MOST_DEPTH:
                raise OSError(errno.EINVAL, TOO_DEEP, self.old)
            os.mkdir(destination, 0o700)
            for name in os.listdir(source):
                if f"{destination}/{name}" not in self.left_out:
                    self.entry(f"{source}/{name}", f"{destination}/{name}", followed)
            shutil.copystat(source, destination)
        elif stat.S_ISREG(mode):
            with open(source, "rb") as reader, open(destination, "xb") as writer:
                shutil.copyfileobj(reader, writer)
            shutil.copystat(source, destination)
        elif not stat.S_ISSOCK(mode):  # git's file monitor leaves one, and it holds nothing
            raise OSError(errno.EINVAL, "It is a special file, which cannot be copied", source)

    def _link(self, source: str, destination: str, followed: int) -> None:
        old, text = self.old, os.readlink(source)
        real, via_links = trace_path(source)
        stays_inside = not text.startswith("/") and all(within(path, old) for path in (real, *via_links))
        # The copy may get another name, so a link must not rely on the folder's own.
        works_unchanged = stays_inside and f"../{os.path.basename(old)}/" not in text
        if self.removed is None or works_unchanged or not os.path.exists(real):
            os.symlink(text, destination)
        elif within(real, old):  # make it relative, inside the copy
            inside = self.new + real.removeprefix(old)
            os.symlink(os.path.relpath(inside, os.path.dirname(destination)), destination)
        elif not within_any(real, self.removed):  # make it absolute
            os.symlink(text if text.startswith("/") and len(via_links) == 1 else real, destination)
        elif followed < _MOST_FOLLOWED:  # its destination will be gone, so copy the content
            self.entry(real, destination, followed + 1)
        else:
            raise OSError(errno.ELOOP, os.strerror(errno.ELOOP), source)


def erase(path: str) -> None:
    """Delete a file, a link or a folder for good, even if read-only. Use it only on skilld's own copies."""
    waiting, folders = [path], []
    while waiting:
        entry = waiting.pop()
        with suppress(FileNotFoundError):
            if not stat.S_ISDIR(os.lstat(entry).st_mode):
                os.unlink(entry)
                continue
            with suppress(PermissionError):
                os.chmod(entry, 0o700)
            folders.append(entry)
            waiting += (f"{entry}/{name}" for name in os.listdir(entry))
    for folder in reversed(folders):
        with suppress(FileNotFoundError):
            os.rmdir(folder)


def flush(tops: Iterable[str]) -> None:
    """Write these new copies to the disk, as their originals may be gone before the cache is written.

    It uses several threads, as a file system can commit the requests that wait together in one write.
    """
    files = [path for top in tops for path in _paths_in(top) if stat.S_ISREG(os.lstat(path).st_mode)]
    if jobs := [partial(_flush_each, files[start::_THREADS]) for start in range(min(_THREADS, len(files)))]:
        from skilld.base.parallel import results_of  # a change that copies nothing saves this slow import

        results_of(jobs)


def _paths_in(top: str) -> Iterator[str]:
    yield top
    if not os.path.islink(top):
        yield from (f"{folder}/{name}" for folder, _, names in walk(top) for name in names)


def _flush_each(files: Iterable[str]) -> None:
    for path in files:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        except OSError as failure:
            raise OSError(failure.errno, failure.strerror, path) from failure
        finally:
            os.close(descriptor)
