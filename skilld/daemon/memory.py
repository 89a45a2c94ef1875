"""Keeps the daemon from holding on to memory that it needed only once."""

import ctypes
import gc

_LIBC = ctypes.CDLL(None)
_M_ARENA_MAX = -8


def be_frugal() -> None:
    # What is imported stays for life. Nearly all that a pass makes goes without the collector.
    gc.collect()
    gc.freeze()
    gc.set_threshold(20_000)
    # glibc gives each thread a heap of its own, and each watch is a thread.
    if hasattr(_LIBC, "mallopt"):
        _LIBC.mallopt(_M_ARENA_MAX, 1)


def give_back() -> None:
    gc.collect(1)
    if hasattr(_LIBC, "malloc_trim"):
        _LIBC.malloc_trim(0)
