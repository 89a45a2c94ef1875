"""Asks the kernel whether some program has a file open for writing. Only Linux can tell."""

import fcntl
import os
import signal
import sys


def is_refused_a_lease(path: str) -> bool:
    """Ask for a read lease, which the kernel refuses while the file is open for writing.

    A network file system may refuse every lease, so a caller also asks about a file that nobody writes to.
    """
    if sys.platform != "linux":
        return False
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
