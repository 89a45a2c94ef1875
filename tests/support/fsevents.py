"""A stand-in for watchdog's C module for macOS, so that its real FSEvents emitter can run on any system.

A stream compares listings of its folder. Like FSEvents, it covers the whole tree, and reports each path with
its symlinks resolved and in the spelling that is on the disk. It gives a rename as a removal and a creation.
"""

import os
import stat
import sys
import threading
from contextlib import suppress
from enum import Flag, auto
from pathlib import Path
from types import SimpleNamespace

# Faults. When a file with one of the first two names appears, that batch of events is lost.
BREAK_STREAM = "break-stream"  # the stream ends with an exception
BREAK_CALLBACK = "break-callback"  # the emitter's callback gets events that it cannot read
REFUSE_STREAM = "refuse-stream"  # no stream starts while its folder holds this name

_STARTS = "fsevents-site/starts"
_SITE_CUSTOMIZE = """
import runpy
runpy.run_path({file!r})["install"]()
"""


def on_fsevents(home):
    """Return the variables with which a daemon watches as on macOS:  `home.daemon(env=on_fsevents(home))`."""
    script = home.write("fsevents-site/sitecustomize.py", _SITE_CUSTOMIZE.format(file=__file__))
    return {"PYTHONPATH": str(script.parent)}


def streams_started(home):
    """Return the folder of each stream that a daemon in this home has started, in order."""
    return (home / _STARTS).read_text().splitlines()


def install():
    """Make this process use the FSEvents emitter. Call it before the daemon's modules are imported."""
    sys.modules["_watchdog_fsevents"] = SimpleNamespace(Stream=Stream, NativeEvent=NativeEvent)
    from watchdog import observers
    from watchdog.observers.fsevents import FSEventsObserver

    observers.Observer = FSEventsObserver
    from skilld.daemon import watchdog_internals, watcher

    watcher._ALWAYS_RECURSIVE = True
    watchdog_internals._HAS_INOTIFY = False


class Change(Flag):
    CREATED = auto()
    REMOVED = auto()
    MODIFIED = auto()
    MODE = auto()
    DIRECTORY = auto()
    ROOT = auto()


class NativeEvent:
    is_renamed = is_xattr_mod = is_owner_change = False

    def __init__(self, path, inode, flags, event_id):
        self.path, self.inode, self.event_id = path, inode, event_id
        self.is_created = Change.CREATED in flags
        self.is_removed = Change.REMOVED in flags
        self.is_modified = Change.MODIFIED in flags
        self.is_inode_meta_mod = Change.MODE in flags
        self.is_directory = Change.DIRECTORY in flags
        self.is_root_changed = Change.ROOT in flags


class Stream:
    def __init__(self, paths, latency):
        [self._top] = map(_as_on_disk, paths)
        self._stopped = threading.Event()

    def run(self, callback, started):
        old = _listing(self._top)
        if f"{self._top}/{REFUSE_STREAM}" in old:
            raise SystemError("Cannot start fsevents stream.")
        with (Path.home() / _STARTS).open("a") as starts:
            print(self._top, file=starts)
        started()
        while not self._stopped.wait(0.05):
            new = _listing(self._top)
            events = list(_changes(old, new))
            if self._top not in new:
                events.append((self._top, None, Change.ROOT))
            created = {os.path.basename(path) for path in new.keys() - old.keys()}
            if BREAK_STREAM in created:
                raise RuntimeError("The stream broke.")
            if BREAK_CALLBACK in created:
                events = [(self._top, None, None)]
            if events:
                callback(*map(list, zip(*events, strict=True)), list(range(len(events))))
            old = new

    def stop(self):
        self._stopped.set()


def _as_on_disk(path):
    """Return the real path, with each name spelt as its folder lists it."""
    spelt = "/"
    for name in Path(os.path.realpath(path)).parts[1:]:
        listed = []
        with suppress(OSError):
            listed = os.listdir(spelt)
        twins = (each for each in listed if each.casefold() == name.casefold())
        spelt = os.path.join(spelt, name if name in listed else next(twins, name))
    return spelt


def _listing(top):
    below = (f"{folder}/{name}" for folder, folders, files in os.walk(top) for name in folders + files)
    listing = {}
    for path in (top, *below):
        with suppress(OSError):
            listing[path] = os.lstat(path)
    return listing


def _changes(old, new):
    """Yield the path, the inode and the flags of each difference between two listings."""
    for path in sorted(old.keys() | new.keys()):
        before, after = old.get(path), new.get(path)
        if not (before and after and os.path.samestat(before, after)):
            yield from (
                _event(path, status, change)
                for status, change in ((before, Change.REMOVED), (after, Change.CREATED | Change.MODIFIED))
                if status
            )
        elif before.st_mode != after.st_mode:
            yield _event(path, after, Change.MODE)
        elif before.st_ctime_ns != after.st_ctime_ns and not stat.S_ISDIR(after.st_mode):
            yield _event(path, after, Change.MODIFIED)


def _event(path, status, change):
    return path, status.st_ino, change | Change.DIRECTORY if stat.S_ISDIR(status.st_mode) else change
