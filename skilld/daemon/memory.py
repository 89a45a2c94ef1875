"""Keeps the C allocator from holding on to memory that the daemon needed only once."""

import ctypes

_LIBC = ctypes.CDLL(None)
_M_ARENA_MAX = -8


def share_one_arena() -> None:
    """glibc gives each thread a heap of its own, and each watch is a thread."""
    if hasattr(_LIBC, "mallopt"):
        _LIBC.mallopt(_M_ARENA_MAX, 1)


def give_back() -> None:
    if hasattr(_LIBC, "malloc_trim"):
        _LIBC.malloc_trim(0)
