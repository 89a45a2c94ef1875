"""watchdog, behind a small interface that cannot go deaf unnoticed."""

import logging
import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import NamedTuple

from watchdog import events
from watchdog.observers import Observer
from watchdog.observers.api import BaseObserver, ObservedWatch

from skilld.daemon.pruning import prune_watches, pruned_names
from skilld.system.paths import within

# One filter for every watch: a narrower one on the same folder would silence the others, and without
# any, each read of a file is two events.
_KINDS: list[type[events.FileSystemEvent]] = [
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
_CONTENT_KINDS = (events.FileModifiedEvent, events.FileAttribEvent)


class Notice(NamedTuple):
    path: str
    content_only: bool  # no entry came or went
    new_folder: bool


class Want(NamedTuple):
    recursive: bool
    generation: object = None  # a watch is made anew when this changes


class _Watch(NamedTuple):
    handle: ObservedWatch
    want: Want
    identity: tuple[int, int]


class Listener(events.FileSystemEventHandler):
    def __init__(self, heard: Callable[[Notice], None], ring: Callable[[], None]) -> None:
        self._heard = heard
        self._ring = ring
        self._observer: BaseObserver | None = None
        self._watches: dict[str, _Watch] = {}
        self._approaches: frozenset[str] = frozenset()
        self._disturbed: deque[str] = deque()  # watched folders, or ones above them, that came or went
        self._broken = False
        self.exhausted = False  # the kernel refused a watch for a folder that appeared later
        if sys.platform == "linux":
            from watchdog.observers.inotify_move_event_grouper import InotifyMoveEventGrouper

            # By default a rename out of a watch holds up all its events for half a second.
            InotifyMoveEventGrouper.delay = 0.01
        prune_watches()
        # These two are the only places where watchdog tells of its failures.
        threading.excepthook = lambda _: self._break()
        logger = logging.getLogger("watchdog")
        logger.handlers, logger.propagate = [_Alarm(self._warned)], False

    def dispatch(self, event: events.FileSystemEvent) -> None:
        if isinstance(event, events.EventsLostEvent):
            return self._break()
        moved = (event.src_path, event.dest_path) if isinstance(event, events.DirMovedEvent) else ()
        if any(os.path.basename(path) in pruned_names() for path in moved):
            self._break()  # its watches, or lack of them, came along
        content_only = isinstance(event, _CONTENT_KINDS)
        for path in filter(None, map(os.fsdecode, (event.src_path, event.dest_path))):
            if path in self._approaches and not isinstance(event, (*_CONTENT_KINDS, events.DirAttribEvent)):
                self._disturbed.append(path)
                self._ring()
            self._heard(Notice(path, content_only, isinstance(event, events.DirCreatedEvent)))
        return None

    def _break(self) -> None:
        self._broken = True
        self._ring()

    def _warned(self, message: str) -> None:
        self.exhausted |= message.startswith("Unable to watch")
        self._break()

    def arrange(
        self, wanted: Mapping[str, Want], approaches: frozenset[str]
    ) -> tuple[bool, dict[str, OSError]]:
        """Make the watches match. Returns whether any is new, and those that could not be made."""
        if self._broken or (self._observer and not self._observer.is_alive()):
            self.close()
        self._approaches = approaches.union(wanted)
        disturbed = {self._disturbed.popleft() for _ in range(len(self._disturbed))}
        alive = (
            {emitter.watch for emitter in self._observer.emitters if emitter.is_alive()}
            if self._observer
            else ()
        )
        for path, watch in list(self._watches.items()):
            # A folder that was made again can have its old inode number, hence the other two signs.
            sound = watch.handle in alive and not any(within(path, other) for other in disturbed)
            if not sound or wanted.get(path) != watch.want or _identity(path) != watch.identity:
                self._drop(path)
        added, failures = False, {}
        for path, want in wanted.items():
            if path not in self._watches and (identity := _identity(path)):
                try:
                    self._watches[path] = _Watch(self._schedule(path, want), want, identity)
                    added = True
                except OSError as failure:
                    failures[path] = failure
        return added, failures

    def _schedule(self, path: str, want: Want) -> ObservedWatch:
        if self._observer is None:
            self._observer = Observer()
            self._observer.start()
        return self._observer.schedule(self, path, recursive=want.recursive, event_filter=_KINDS)

    def _drop(self, path: str) -> None:
        handle = self._watches.pop(path).handle
        if self._observer:
            with suppress(KeyError, OSError):
                self._observer.unschedule(handle)

    def close(self) -> None:
        observer, self._observer = self._observer, None
        self._watches.clear()
        if observer:
            with suppress(OSError, RuntimeError):
                observer.stop()
                observer.join(2)
        self._broken = False


class _Alarm(logging.Handler):
    def __init__(self, warned: Callable[[str], None]) -> None:
        super().__init__(logging.WARNING)
        self._warned = warned

    def emit(self, record: logging.LogRecord) -> None:
        self._warned(str(record.msg))


def _identity(path: str) -> tuple[int, int] | None:
    with suppress(OSError):
        status = os.stat(f"{path}/.")
        return status.st_dev, status.st_ino
    return None
