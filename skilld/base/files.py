"""Reads, writes and renames single files, without waiting on a pipe and without losing a write."""

import errno
import fcntl
import functools
import os
import stat
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress

from skilld.base.noting import note_content

Stamp = tuple[int, int, int, int]
# Two changes within one tick of a file system's clock can leave the same stamp. FAT has the longest tick.
COARSEST_TICK_NS = 2_000_000_000


def stamp(status: os.stat_result) -> Stamp:
    """Return a value that changes when the file changes, unless both happen within one clock tick."""
    return status.st_ctime_ns, status.st_mtime_ns, status.st_size, status.st_ino


def stamp_of(path: str) -> Stamp | None:
    """Return the stamp of the file at this path, or None if it cannot be reached."""
    note_content(path)
    try:
        return stamp(os.stat(path))
    except OSError:
        return None


def read_file(path: str, most: int | None = None) -> bytes:
    """Return the content of a regular file, up to `most` bytes. Raise OSError for a pipe or a device."""
    note_content(path)
    descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY)
    try:
        status = os.fstat(descriptor)
        if not stat.S_ISREG(status.st_mode):
            raise OSError(errno.EINVAL, "It is not a regular file", path)
        # Asking for one byte more than the size shows that the file ends there, without a second read.
        wanted = status.st_size + 1 if most is None else min(most, status.st_size + 1)
        content = os.read(descriptor, wanted)
        if len(content) in (status.st_size, most):
            return content
        # The file has grown, or it does not report its real size.
        with open(descriptor, "rb", closefd=False) as file:
            return content + file.read(-1 if most is None else most - len(content))
    finally:
        os.close(descriptor)


def read_if_there(path: str) -> bytes | None:
    """Return the content of a file, or None if it does not exist."""
    with suppress(FileNotFoundError):
        return read_file(path)
    return None


def make_private_folder(path: str) -> None:
    """Make a folder and its missing parents, so that only the user can open them. One that exists stays."""
    parent = os.path.dirname(path)
    if parent and not os.path.lexists(parent):  # `os.makedirs` gives its mode only to the last folder
        make_private_folder(parent)
    os.makedirs(path, mode=0o700, exist_ok=True)


def close_to_others(folder: str) -> None:
    """Take away every right that other users have to a folder, if it exists and its mode can be changed."""
    with suppress(OSError):
        mode = stat.S_IMODE(os.stat(folder).st_mode)
        if mode & 0o077:
            os.chmod(folder, mode & ~0o077)


def make_below(anchor: str, folder: str) -> None:
    """Make a folder and its parents inside `anchor`. Raise if `anchor` is missing, or at a symlink."""
    path = anchor
    for name in filter(None, folder[len(anchor) :].split("/")):
        path = f"{path}/{name}"
        with suppress(FileExistsError):
            os.mkdir(path)
        if not stat.S_ISDIR(os.lstat(path).st_mode):
            raise NotADirectoryError(errno.ENOTDIR, os.strerror(errno.ENOTDIR), path)


def write_file(path: str, data: bytes, *, mode: int = 0o600, durable: bool = True) -> None:
    """Replace a file in one step. A symlink stays one, and an existing file keeps its mode.

    With `durable`, the data is flushed to disk to survive a power cut. A file that can be rebuilt does
    not need that.
    """
    path = os.path.realpath(path)
    folder, name = os.path.split(path)
    make_private_folder(folder)
    with suppress(FileNotFoundError):
        mode = stat.S_IMODE(os.stat(path).st_mode)
    # Writers of one file hold a lock, so one fixed name is enough, and crashes leave at most one draft.
    draft = os.path.join(folder, f".{name}.skilld-draft")
    with suppress(FileNotFoundError):
        os.unlink(draft)
    try:
        with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
            os.fchmod(file.fileno(), mode)
            file.write(data)
            file.flush()
            if durable:
                os.fsync(file.fileno())
        os.replace(draft, path)
    except BaseException:
        with suppress(OSError):
            os.unlink(draft)
        raise


def create_file(path: str, data: bytes) -> None:
    """Write a new file. Raise FileExistsError if anything is at the path, even a dangling link."""
    make_private_folder(os.path.dirname(path))
    os.close(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600))
    try:
        write_file(path, data)
    except BaseException:
        os.unlink(path)
        raise


def walk(top: str) -> Iterator[tuple[str, list[str], list[str]]]:
    """Work like `os.walk`, but count every symlink as a file.

    `os.walk` looks at what each symlink leads to, which blocks if that is in a mount that hangs.
    """
    waiting = [top]
    while waiting:
        folder = waiting.pop()
        folders: list[str] = []
        files: list[str] = []
        with suppress(OSError), os.scandir(folder) as entries:
            for entry in entries:
                (folders if entry.is_dir(follow_symlinks=False) else files).append(entry.name)
        yield folder, folders, files
        waiting += (f"{folder}/{name}" for name in reversed(folders))


_UNSUPPORTED = (errno.EINVAL, errno.ENOSYS, errno.ENOTSUP, errno.EOPNOTSUPP)
_EXCHANGE = 2
_NO_REPLACE = 4 if sys.platform == "darwin" else 1
_AT_FDCWD = -100


@functools.cache
def _system_rename() -> Callable[[bytes, bytes, int], int]:
    """Return a function that calls the C library's rename with a flag, and returns 0 or an errno."""
    import ctypes  # slow to import, and a pass with nothing to do renames nothing

    libc = ctypes.CDLL(None, use_errno=True)

    def rename(old: bytes, new: bytes, flag: int) -> int:
        if hasattr(libc, "renameat2"):
            failed = libc.renameat2(_AT_FDCWD, old, _AT_FDCWD, new, flag)
        elif hasattr(libc, "renamex_np"):
            failed = libc.renamex_np(old, new, flag)
        else:
            return errno.ENOSYS
        return ctypes.get_errno() if failed else 0

    return rename


def _rename(old: str, new: str, flag: int) -> bool:
    """Rename with a flag. Return False if the flag is not supported, and raise for other errors."""
    error_number = _system_rename()(os.fsencode(old), os.fsencode(new), flag)
    if error_number and error_number not in _UNSUPPORTED:
        raise OSError(error_number, os.strerror(error_number), new)
    return error_number == 0


def exchange(one: str, other: str) -> bool:
    """Swap two entries in one step. Return False if this file system cannot do that."""
    return _rename(one, other, _EXCHANGE)


def move(old: str, new: str) -> None:
    """Rename `old` to `new`. Raise FileExistsError if anything is already at `new`."""
    if _rename(old, new, _NO_REPLACE):
        return
    mode = os.lstat(old).st_mode
    if stat.S_ISDIR(mode):
        # A folder can replace only an empty folder, so nothing is lost if one appears after this check.
        if os.path.lexists(new):
            raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST), new)
        os.rename(old, new)
        return
    if stat.S_ISLNK(mode):
        os.symlink(os.readlink(old), new)
    else:
        os.link(old, new)
    os.unlink(old)


def is_refused_a_lease(path: str) -> bool:
    """Ask for a read lease, which the kernel refuses while the file is open for writing.

    A network file system may refuse every lease, so a caller also asks about a file that nobody writes to.
    """
    if sys.platform != "linux":
        return False
    import signal  # the answer at a shell's prompt saves this import

    descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOFOLLOW)
    try:
        # A writer that comes during the lease is announced by a signal, and the default one would end skilld.
        fcntl.fcntl(descriptor, fcntl.F_SETSIG, signal.SIGURG)
        fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_RDLCK)
    except OSError as failure:
        return isinstance(failure, BlockingIOError)
    finally:
        os.close(descriptor)
    return False
