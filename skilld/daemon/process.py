"""Looks after the daemon's own process: its memory, its service manager, and its restart after an upgrade."""

import ctypes
import gc
import importlib
import os
import socket
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn

import skilld
from skilld.base.files import stamp_of
from skilld.base.processes import own_command
from skilld.daemon.periodic import Child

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


def notify(message: str) -> None:
    """Send systemd a message about the daemon's state, as sd_notify(3) does."""
    if address := os.environ.get("NOTIFY_SOCKET"):
        if address.startswith("@"):  # an abstract socket
            address = "\0" + address[1:]
        with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
            channel.settimeout(1)
            channel.sendto(message.encode(), address)


def keepalive_period() -> float | None:
    """Return how often to tell systemd that the daemon is alive: three times within its time limit."""
    microseconds = os.environ.get("WATCHDOG_USEC", "")
    if not microseconds.isdigit() or int(microseconds) == 0:
        return None
    return int(microseconds) / 1_000_000 / 3


def has_journal() -> bool:
    """Tell whether standard error goes to systemd's journal.

    Programs whose output goes elsewhere inherit the variable too, so its value must match the stream.
    """
    with suppress(OSError):
        status = os.fstat(2)
        return os.environ.get("JOURNAL_STREAM") == f"{status.st_dev}:{status.st_ino}"
    return False


# What a pass imports only when it needs it.
_LATE_MODULES = (
    "ctypes",
    "difflib",
    "hashlib",
    "datetime",
    "zlib",
    "skilld.base.diffs",
    "skilld.base.parallel",
    "skilld.base.trees",
    "skilld.skills.duplicates",
    "skilld.skills.frontmatter",
    "skilld.skills.line_ends",
    "skilld.skills.private_files",
    "skilld.skills.yamlfields",
    "skilld.links.finishing",
    "skilld.links.following",
    "skilld.links.on_demand",
    "skilld.links.placing",
    "skilld.base.git.commands",
    "skilld.base.git.excludes",
    "skilld.base.git.reflog",
    "skilld.history.model",
    "skilld.links.rewrite",
    "skilld.slim.shells",
    "skilld.workspace.contribute",
)


def import_everything() -> None:
    """Import now all that a pass may need later.

    After an upgrade, a late import would mix new code with the old. This also keeps the first change quick.
    """
    for module in _LATE_MODULES:
        importlib.import_module(module)


class Upgrade:
    """Notices newly installed code, and tests in a child process that it starts."""

    def __init__(self, wake: Callable[[], None]) -> None:
        self._child = Child(wake)
        # An installer writes every file again, so one file's stamp stands for the whole package.
        self._running_stamp = self._tested_stamp = stamp_of(skilld.__file__)

    def test_new_code(self) -> None:
        """Start a self-test of the installed code, if that is not the code that is running."""
        installed = stamp_of(skilld.__file__)
        if installed not in (None, self._running_stamp) and not self._child.busy:
            self._tested_stamp = installed
            self._child.start(own_command("run", "--self-test"), timeout=60)

    def ready(self) -> bool:
        """Tell whether the code that is installed now has just passed its self-test."""
        test = self._child.collect()
        return bool(test and test.code == 0 and self._tested_stamp == stamp_of(skilld.__file__))


def restart() -> NoReturn:
    """Start the daemon again in the same process, so that the service manager sees no exit."""
    os.execv(sys.executable, [sys.executable, *sys.orig_argv[1:]])
