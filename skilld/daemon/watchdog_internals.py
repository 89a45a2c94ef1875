"""The only module that relies on parts of the watchdog library that are not public.

Each use first checks that the part still exists. Without it the daemon works, but more slowly.
tests/daemon/test_watchdog_internals.py fails when a release of watchdog changes one of these parts.
"""

import functools
import importlib
import logging
import os
import sys
from typing import Any

from skilld.daemon.trees import UNWATCHED, entries_of

_UNWATCHED_BYTES = frozenset(map(os.fsencode, UNWATCHED))
_MOVE_DELAY = 0.01


def tune_watchdog() -> None:
    """Make watchdog report renames sooner, and keep its recursive watches out of `UNWATCHED` folders."""
    # By default, a rename out of a watched folder holds up all of that watch's events for half a second.
    grouper = _inotify_class("inotify_move_event_grouper", "InotifyMoveEventGrouper")
    if hasattr(grouper, "delay"):
        grouper.delay = _MOVE_DELAY
    # watchdog has no option to exclude folders.
    if pruned_names():
        _inotify_class("inotify", "InotifyWatchGroup")._add_all_callbacks = _watch_tree


@functools.cache
def pruned_names() -> frozenset[str]:
    """Return the names of the folders that a recursive watch stays out of.

    There are none if watchdog lacks something that `_watch_tree` needs. A large tree is then polled.
    """
    group = _inotify_class("inotify", "InotifyWatchGroup")
    has_methods = hasattr(group, "_add_all_callbacks") and hasattr(group, "_add_callback")
    has_fields = {"path", "is_recursive"} <= set(getattr(group, "__annotations__", ()))
    return UNWATCHED if has_methods and has_fields else frozenset()


def is_watch_limit_warning(record: logging.LogRecord) -> bool:
    """Tell whether watchdog logged this because the kernel refused a watch for a new folder.

    If the wording changes, the daemon meets the limit a little later, when it makes its watches again.
    """
    return str(record.msg).startswith("Unable to watch")


def _inotify_class(module: str, name: str) -> Any:
    """Return a class of watchdog's Linux observer, or None if it does not exist here."""
    if sys.platform != "linux":
        return None
    try:
        return getattr(importlib.import_module(f"watchdog.observers.{module}"), name, None)
    except ImportError:
        return None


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
