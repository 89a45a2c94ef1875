"""The two renames that Python lacks: one that exchanges, and one that never replaces."""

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
    """A function that returns 0 or an errno."""
    import ctypes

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
    number = _system_rename()(os.fsencode(old), os.fsencode(new), flag)
    if number and number not in _UNSUPPORTED:
        raise OSError(number, os.strerror(number), new)
    return not number


def exchange(one: str, other: str) -> bool:
    """Swap two entries in one step. False if this file system cannot."""
    return _rename(one, other, _EXCHANGE)


def move(old: str, new: str) -> None:
    """Rename. Anything that is already at `new` is a FileExistsError."""
    if _rename(old, new, _NO_REPLACE):
        return
    mode = os.lstat(old).st_mode
    if stat.S_ISDIR(mode):
        # A folder can only ever replace an empty folder, so the gap after this check costs no content.
        if os.path.lexists(new):
            raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST), new)
        os.rename(old, new)
        return
    if stat.S_ISLNK(mode):
        os.symlink(os.readlink(old), new)
    else:
        os.link(old, new)
    os.unlink(old)
