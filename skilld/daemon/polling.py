"""Notices changes without events: by polling some paths, and by the timed rescan."""

import os
import time
from collections import defaultdict, deque
from collections.abc import Callable, Collection, Container, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice
from typing import AnyStr

from skilld.base.files import COARSEST_TICK_NS, stamp_of
from skilld.base.paths import nearest_of
from skilld.base.problems import Problem, undismissed
from skilld.base.processes import own_command
from skilld.base.verdict import standing_verdict
from skilld.daemon.periodic import Child
from skilld.daemon.waiting import Timers
from skilld.links.store import Store
from skilld.links.survey import Survey

# Folders of these names can be huge, and the scan of a root never enters them.
UNWATCHED = frozenset(("node_modules", ".git", ".venv"))


def entries_of(folder: AnyStr) -> list[os.DirEntry[AnyStr]]:
    """Return a folder's entries, or none if it cannot be read.

    `os.walk` will not do, because it looks at what each symlink leads to.
    """
    try:
        with os.scandir(folder) as entries:
            return list(entries)
    except OSError:
        return []


def has_more_folders(top: str, limit: int, skipped_names: Container[str]) -> bool:
    """Tell whether more than `limit` folders lie below `top`. Raise OSError if one vanishes meanwhile."""
    count = 0
    waiting = [top]
    while waiting:
        with suppress(PermissionError, NotADirectoryError), os.scandir(waiting.pop()) as entries:
            for entry in entries:
                if entry.is_dir(follow_symlinks=False) and entry.name not in skipped_names:
                    waiting.append(entry.path)
                    count += 1
                    if count > limit:
                        return True
    return False


_SHORTEST_PERIOD = 1.0
_PATHS_PER_SECOND = 2000  # so that polling takes at most about 1% of a core


class Poller:
    """Compares the times of folders and files. A folder's time changes when its entries do."""

    def __init__(self) -> None:
        self._paths: tuple[str, ...] = ()
        self._stamps_hash = hash(())
        self._assume_change = False

    @property
    def period(self) -> float | None:
        """The seconds between two polls, or None if there is nothing to poll."""
        return max(_SHORTEST_PERIOD, len(self._paths) // _PATHS_PER_SECOND) if self._paths else None

    def set_paths(self, paths: Collection[str]) -> bool:
        """Poll these paths from now on, and return whether they differ from the earlier ones."""
        if (wanted := tuple(sorted(paths))) == self._paths:
            return False
        self._paths = wanted
        self.changed()  # to have something to compare with
        return True

    def polls_any(self, paths: set[str]) -> bool:
        return not paths.isdisjoint(self._paths)

    def assume_change(self) -> None:
        """Make the next poll report a change.

        Call it after a repair. If that is undone at once, the next poll could see just what the last one saw.
        """
        self._assume_change = True

    def changed(self) -> bool:
        """Poll the paths, and return whether any may have changed since the last poll."""
        stamps = tuple(map(stamp_of, self._paths))
        changed = self._assume_change or hash(stamps) != self._stamps_hash
        # A second change within one tick of a coarse clock leaves the same times, so look once more.
        now = time.time_ns()
        self._assume_change = any(stamp and abs(now - stamp[0]) < COARSEST_TICK_NS for stamp in stamps)
        self._stamps_hash = hash(stamps)
        return changed


_MOST_POLLED = 5000  # entries below one path
# The history leaves these out, and they are shared so rarely that the leak check's timer is enough.
_IGNORED_NAMES = UNWATCHED | {"__pycache__"}


class FileChanges:
    """Tells for which periodic commands any file in their folders has changed, from events or by polling."""

    def __init__(self) -> None:
        self._paths: Mapping[str, Collection[str]] = {}  # each of these is by command
        self._polled: Mapping[str, Collection[str]] = {}
        self._pollers: defaultdict[str, Poller] = defaultdict(Poller)
        self._events: deque[tuple[str, str]] = deque()  # each is a command and a path

    @property
    def poll_period(self) -> float | None:
        """The seconds between two polls, or None if there is nothing to poll."""
        return max(filter(None, (self._pollers[command].period for command in self._paths)), default=None)

    def set_paths(self, paths: Mapping[str, Collection[str]], polled: Mapping[str, Collection[str]]) -> None:
        """Follow these real paths for each command, and poll those that no watch covers."""
        before, self._paths, self._polled = self._polled, paths, polled
        for command in paths:
            if polled[command] != before.get(command):
                self._list_again(command)

    def record_event(self, path: str) -> bool:
        """Record a file event, on watchdog's thread. Return whether the loop must be woken for it."""
        events = [(command, path) for command, tops in self._paths.items() if _is_followed(path, tops)]
        self._events += events
        return 0 < len(self._events) <= len(events)

    def changed(self, poll: bool) -> dict[str, set[str] | None]:
        """Return the paths that have changed since the last call, by command. A poll gives None for them."""
        paths = defaultdict(set)
        while self._events:
            command, path = self._events.popleft()
            paths[command].add(path)
        changed: dict[str, set[str] | None] = dict(paths)
        for command in self._paths:
            if poll and self._pollers[command].changed():
                self._list_again(command)
                changed[command] = None
        return changed

    def _list_again(self, command: str) -> None:
        entries = [path for top in self._polled[command] for path in islice(_walk(top), _MOST_POLLED)]
        self._pollers[command].set_paths(entries)


def _is_followed(path: str, tops: Container[str]) -> bool:
    top = nearest_of(path, tops)
    return top is not None and _IGNORED_NAMES.isdisjoint(path.removeprefix(top).split("/"))


def _walk(top: str) -> Iterator[str]:
    """Yield the path, and every file and folder below it that is not ignored.

    A symlink could lead into a mount that hangs. When one is replaced, its folder's time shows that.
    """
    yield top
    for entry in entries_of(top):
        if entry.is_file(follow_symlinks=False):
            yield entry.path
        elif entry.is_dir(follow_symlinks=False) and entry.name not in _IGNORED_NAMES:
            yield from _walk(entry.path)


_QUIET = 8.0  # seconds without a change, before the verdict is stored
_LONGEST_WAIT = 3600.0
_TIMEOUT = 300.0


class RescanShortcut:
    """Keeps the stored verdict current, and lets a rescan do without a pass while that stands.

    A pass confirms a verdict that stood before it read anything. So a change during the pass is never missed.
    """

    def __init__(self, store: Store, timers: Timers, wake: Callable[[], None]) -> None:
        self._places, self._timers, self._child = store.places, timers, Child(wake)
        self._standing: int | None = None  # each is the hash of a verdict's marks
        self._confirmed: int | None = None
        self._wait = _QUIET

    def nothing_changed(self) -> bool:
        """Tell whether a pass would find just what the last one found. Call it at the start of a rescan."""
        verdict = standing_verdict(self._places.cache)
        self._standing = verdict and hash(tuple(mark for _, _, mark in verdict["marks"]))
        return self._standing is not None and self._standing == self._confirmed

    def assume_change(self) -> None:
        """Make the next rescan a pass."""
        self._confirmed = None

    def expect_pass(self) -> None:
        """Store no verdict before the next pass, which would outdate it."""
        self._timers.cancel("verdict")

    def after_pass(self, survey: Survey, problems: Sequence[Problem], is_rescan: bool) -> None:
        """Confirm the verdict, or plan a new one. A problem can end unseen, as when a disk has room again."""
        stands = is_rescan and self._standing is not None
        self._confirmed = self._standing if stands and not undismissed(problems) else None
        if not is_rescan:
            self._wait = _QUIET
            self._timers.cancel("verdict")
        if stands:
            self._wait = _QUIET
        elif survey.is_settled:
            self._timers.soon("verdict", self._wait)

    def advance(self, due: set[str]) -> None:
        """Have a child store the verdict when that is due. Each try that fails doubles the next wait."""
        self._child.collect()
        if "verdict" in due and not self._child.busy and not standing_verdict(self._places.cache):
            self._wait = min(2 * self._wait, _LONGEST_WAIT)
            self._child.start(
                own_command("status", "--for-daemon", "--config", self._places.config), _TIMEOUT
            )
