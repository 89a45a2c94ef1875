"""Receives file events from the watchdog library, and replaces any watch that may have stopped working."""

import errno
import logging
import os
import threading
from collections import deque
from collections.abc import Callable, Container, Mapping
from contextlib import suppress
from typing import NamedTuple

from watchdog import events
from watchdog.observers import Observer
from watchdog.observers.api import BaseObserver, ObservedWatch

from skilld.base.paths import path_and_parents, within
from skilld.daemon.logger import logger
from skilld.daemon.watchdog_internals import is_watch_limit_warning, pruned_names, tune_watchdog

# Every watch gets the same filter, because a narrower one on the same folder would silence the others.
# Without a filter, each read of a file would be two events.
_EVENT_TYPES: list[type[events.FileSystemEvent]] = [
    events.DirAttribEvent,
    events.DirCreatedEvent,
    events.DirDeletedEvent,
    events.DirMovedEvent,
    events.EventsLostEvent,
    events.FileAttribEvent,
    events.FileCreatedEvent,
    events.FileDeletedEvent,
    events.FileModifiedEvent,
    events.FileMovedEvent,
]
_CONTENT_EVENTS = (events.FileModifiedEvent, events.FileAttribEvent)


class PathEvent(NamedTuple):
    """Something happened to the entry at this path."""

    path: str
    content_only: bool  # a file was edited, and no entry was added or removed
    new_folder: bool


class WatchSpec(NamedTuple):
    """How a folder is to be watched."""

    recursive: bool
    version: object = None  # any value; the watch is made again when it changes


class _ActiveWatch(NamedTuple):
    handle: ObservedWatch
    spec: WatchSpec
    identity: tuple[int, int]  # the folder's device and inode when the watch was made


class Listener(events.FileSystemEventHandler):
    """Keeps a set of watches alive. It calls both of its callbacks on watchdog's threads."""

    def __init__(self, on_event: Callable[[PathEvent], None], request_pass: Callable[[], None]) -> None:
        self._on_event = on_event
        self._request_pass = request_pass
        self._observer: BaseObserver | None = None
        self._watches: dict[str, _ActiveWatch] = {}
        # The watched folders, and the entries on the way to them. When one of these is added, removed or
        # renamed, the watches at and below it stop working.
        self._supporting_paths: frozenset[str] = frozenset()
        self._trees: frozenset[str] = frozenset()  # the folders that have a recursive watch
        self._replaced_paths: deque[str] = deque()
        self._needs_restart = False
        self.limit_reached = False  # the kernel refused a watch for a folder that appeared later
        tune_watchdog()
        # watchdog reports a failure only by ending a thread or by logging a warning.
        threading.excepthook = self._on_thread_failure
        handler = logging.Handler(logging.WARNING)
        handler.addFilter(self._on_warning)
        for name in ("watchdog", "fsevents"):  # its emitter for macOS has a logger of its own
            logging.getLogger(name).handlers = [handler]

    def dispatch(self, event: events.FileSystemEvent) -> None:
        """Handle one event. watchdog calls this."""
        if isinstance(event, events.EventsLostEvent):
            self._request_restart()
            return
        paths = [os.fsdecode(path) for path in (event.src_path, event.dest_path) if path]
        # A folder that is renamed to or from a pruned name keeps its watches, or its lack of them.
        if isinstance(event, events.DirMovedEvent) and pruned_names() & set(map(os.path.basename, paths)):
            self._request_restart()
        if isinstance(event, events.DirMovedEvent | events.DirDeletedEvent):
            self._renew_if_exchanged(paths[0])
        content_only = isinstance(event, _CONTENT_EVENTS)
        same_entry = content_only or isinstance(event, events.DirAttribEvent)
        for path in paths:
            if path in self._supporting_paths and not same_entry:
                self._replaced_paths.append(path)
                self._request_pass()
            self._on_event(PathEvent(path, content_only, isinstance(event, events.DirCreatedEvent)))

    def _renew_if_exchanged(self, folder: str) -> None:
        """Have a tree's watch made again if a folder that has just left it is still there.

        When two folders are exchanged in one step, watchdog sees two moves, and loses track of both.
        """
        if os.path.lexists(folder):
            trees = [step for step in path_and_parents(folder) if step in self._trees]
            self._replaced_paths += trees
            if trees:
                self._request_pass()

    def _request_restart(self) -> None:
        """Ask for a pass, after which every watch is made again."""
        self._needs_restart = True
        self._request_pass()

    def _on_thread_failure(self, failure: threading.ExceptHookArgs) -> None:
        logger.warning("A thread failed, so the daemon makes its watches again.", exc_info=failure.exc_value)
        self._request_restart()

    def _on_warning(self, record: logging.LogRecord) -> bool:
        """Act on a warning, as the filter of a handler that prints nothing. The root logger prints it."""
        if is_watch_limit_warning(record):
            self.limit_reached = True
        self._request_restart()
        return False

    def set_watches(
        self, wanted: Mapping[str, WatchSpec], paths_on_the_way: frozenset[str]
    ) -> tuple[bool, dict[str, OSError]]:
        """Watch exactly the wanted folders. Return whether a watch is new, and why any could not be made."""
        if self._needs_restart or (self._observer and not self._observer.is_alive()):
            self.close()
        self._supporting_paths = paths_on_the_way.union(wanted)
        self._trees = frozenset(path for path, spec in wanted.items() if spec.recursive)
        self._remove_outdated_watches(wanted)
        added, failures = False, {}
        for path, spec in wanted.items():
            if path not in self._watches and (identity := _identity(path)):
                try:
                    self._watches[path] = _ActiveWatch(self._schedule(path, spec), spec, identity)
                    added = True
                except OSError as failure:
                    failures[path] = failure
        return added, failures

    def _remove_outdated_watches(self, wanted: Mapping[str, WatchSpec]) -> None:
        """Remove each watch that is no longer wanted as it is, or that may have stopped working."""
        if self._observer is None:
            self._replaced_paths.clear()
            return
        # One by one, because watchdog's thread may be adding more.
        replaced = {self._replaced_paths.popleft() for _ in range(len(self._replaced_paths))}
        alive = {emitter.watch for emitter in self._observer.emitters if emitter.is_alive()}
        for path, watch in list(self._watches.items()):
            # A folder that was deleted and made again can have its old inode, so that test is not enough.
            works = (
                watch.handle in alive
                and not any(within(path, other) for other in replaced)
                and _identity(path) == watch.identity
            )
            if not works or wanted.get(path) != watch.spec:
                del self._watches[path]
                with suppress(KeyError, OSError):
                    self._observer.unschedule(watch.handle)

    def _schedule(self, path: str, spec: WatchSpec) -> ObservedWatch:
        if self._observer is None:
            self._observer = Observer()
            self._observer.start()
        try:
            return self._observer.schedule(self, path, recursive=spec.recursive, event_filter=_EVENT_TYPES)
        except (RuntimeError, SystemError) as failure:  # macOS gave no stream, or no thread could be started
            raise OSError(errno.EAGAIN, str(failure).rstrip(".")) from failure

    def close(self) -> None:
        """Remove every watch. `set_watches` may be called again afterwards."""
        observer, self._observer = self._observer, None
        self._watches.clear()
        if observer:
            with suppress(OSError, RuntimeError):
                observer.stop()
                observer.join(2)
        self._needs_restart = False


def is_covered(folder: str, trees: Container[str]) -> bool:
    """Tell whether a recursive watch on one of the trees reports what happens in this folder."""
    if not trees:
        return False
    pruned = pruned_names()
    for step in path_and_parents(folder):
        if step in trees:
            return True
        if step.rpartition("/")[2] in pruned:
            return False
    return False


def _identity(folder: str) -> tuple[int, int] | None:
    """Return the device and inode of a folder, or None if it is not a folder that can be entered."""
    with suppress(OSError):
        status = os.stat(f"{folder}/.")
        return status.st_dev, status.st_ino
    return None
