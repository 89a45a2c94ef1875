"""Keeps the daemon from holding on to memory that it needed only once."""

import ctypes
import gc

_LIBC = ctypes.CDLL(None)
_M_ARENA_MAX = -8


def tune_for_long_run() -> None:
    """Set up the garbage collector and the allocator. Call it once, after all imports."""
    # What is imported stays for life, and nearly all that a pass makes is freed without the collector.
    gc.collect()
    gc.freeze()
    gc.set_threshold(20_000)
    # glibc gives each thread a heap of its own, and each watch is a thread.
    if hasattr(_LIBC, "mallopt"):
        _LIBC.mallopt(_M_ARENA_MAX, 1)


def release_unused() -> None:
    """Return the memory that a pass has freed to the system."""
    gc.collect(1)
    if hasattr(_LIBC, "malloc_trim"):
        _LIBC.malloc_trim(0)
