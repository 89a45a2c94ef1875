"""The only module that relies on parts of the watchdog library that are not public.

It works with one release of watchdog, which pyproject.toml pins. To move to another, change both, and run
tests/daemon/test_watchdog_internals.py, which fails if that release has changed one of these parts.
"""

import logging
import os
import sys
from typing import Any

from watchdog.version import VERSION_STRING

from skilld.base.problems import SkilldError
from skilld.daemon.polling import UNWATCHED, entries_of

KNOWN_VERSION = "7.1.1"
_HAS_INOTIFY = sys.platform == "linux"
_UNWATCHED_BYTES = frozenset(map(os.fsencode, UNWATCHED))
_MOVE_DELAY = 0.01


def require_known_watchdog() -> None:
    """Raise unless the installed watchdog is the release that this module was written for."""
    if VERSION_STRING != KNOWN_VERSION:
        message = f"The daemon needs the library watchdog {KNOWN_VERSION}, and found {VERSION_STRING}."
        remedy = "Install skilld again, in an environment of its own. That brings the right version."
        raise SkilldError("unknown-watchdog", "watchdog", message, remedy)


def tune_watchdog() -> None:
    """Make watchdog report renames sooner, and keep its recursive watches out of `UNWATCHED` folders."""
    if not _HAS_INOTIFY:
        return
    from watchdog.observers.inotify import InotifyWatchGroup
    from watchdog.observers.inotify_move_event_grouper import InotifyMoveEventGrouper

    # By default, a rename out of a watched folder holds up all of that watch's events for half a second.
    InotifyMoveEventGrouper.delay = _MOVE_DELAY
    # watchdog has no option to exclude folders.
    InotifyWatchGroup._add_all_callbacks = _watch_tree  # type: ignore[method-assign, assignment]


def pruned_names() -> frozenset[str]:
    """Return the names of the folders that a recursive watch stays out of. FSEvents watches whole trees."""
    return UNWATCHED if _HAS_INOTIFY else frozenset()


def is_watch_limit_warning(record: logging.LogRecord) -> bool:
    """Tell whether watchdog logged this because the kernel refused a watch for a new folder."""
    return str(record.msg).startswith("Unable to watch")


def _watch_tree(group: Any, path: bytes) -> None:
    """Add a kernel watch for each folder of a tree, except for the `UNWATCHED` ones and all below them.

    This takes the place of the method `InotifyWatchGroup._add_all_callbacks`.
    """
    names_below_top = path[len(group.path) :].split(b"/")
    if not _UNWATCHED_BYTES.isdisjoint(names_below_top):
        return
    group._add_callback(path)
    waiting = [path] if group.is_recursive else []
    while waiting:
        for entry in entries_of(waiting.pop()):
            if entry.name not in _UNWATCHED_BYTES and entry.is_dir(follow_symlinks=False):
                group._add_callback(entry.path)
                waiting.append(entry.path)
