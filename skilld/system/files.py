"""Reading that cannot hang, and writing that is all or nothing."""

import errno
import os
import stat
from contextlib import suppress

Stamp = tuple[int, int, int, int]
# FAT's. Two changes within one tick of a file system's clock can leave the same stamp.
COARSEST_TICK_NS = 2_000_000_000


def stamp(status: os.stat_result) -> Stamp:
    """What changes whenever a file does, given a clock that has ticked in between."""
    return status.st_ctime_ns, status.st_mtime_ns, status.st_size, status.st_ino


def stamp_of(path: str) -> Stamp | None:
    try:
        return stamp(os.stat(path))
    except OSError:
        return None


def read_file(path: str, most: int | None = None) -> bytes:
    """The first `most` bytes of a regular file. A pipe or a device is an OSError, not a wait."""
    descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY)
    try:
        status = os.fstat(descriptor)
        if not stat.S_ISREG(status.st_mode):
            raise OSError(errno.EINVAL, "It is not a regular file", path)
        # Asking for one more byte than it has shows the end without a second call.
        wanted = status.st_size + 1 if most is None else min(most, status.st_size + 1)
        content = os.read(descriptor, wanted)
        if len(content) in (status.st_size, most):
            return content
        with open(descriptor, "rb", closefd=False) as file:  # it has grown, or its size means nothing
            return content + file.read(-1 if most is None else most - len(content))
    finally:
        os.close(descriptor)


def read_if_there(path: str) -> bytes | None:
    with suppress(FileNotFoundError):
        return read_file(path)
    return None


def make_private_folder(path: str) -> None:
    os.makedirs(path, mode=0o700, exist_ok=True)


def make_below(anchor: str, folder: str) -> None:
    """Make a folder without ever making the anchor, and without following a symlink below it."""
    path = anchor
    for name in filter(None, folder[len(anchor) :].split("/")):
        path = f"{path}/{name}"
        with suppress(FileExistsError):
            os.mkdir(path)
        if not stat.S_ISDIR(os.lstat(path).st_mode):
            raise NotADirectoryError(errno.ENOTDIR, os.strerror(errno.ENOTDIR), path)


def write_file(path: str, data: bytes, *, mode: int = 0o600, durable: bool = True) -> None:
    """Replace a file in one step. A symlink stays one, and an existing file keeps its mode.

    `durable` also makes it survive a power cut, which a file that can be rebuilt does not need.
    """
    path = os.path.realpath(path)
    folder, name = os.path.split(path)
    make_private_folder(folder)
    with suppress(FileNotFoundError):
        mode = stat.S_IMODE(os.stat(path).st_mode)
    # Writers of one file hold a lock, so one fixed name is enough, and crashes leave no pile behind.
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


def create_file(path: str, data: bytes, *, mode: int = 0o600) -> None:
    """Write a new file. Anything that is already there, a dangling link too, is a FileExistsError."""
    make_private_folder(os.path.dirname(path))
    os.close(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode))
    try:
        write_file(path, data)
    except BaseException:
        os.unlink(path)
        raise
