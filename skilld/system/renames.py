"""Provides two renames that Python lacks: one that swaps two entries, and one that never replaces."""

import errno
import functools
import os
import stat
import sys
from collections.abc import Callable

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
