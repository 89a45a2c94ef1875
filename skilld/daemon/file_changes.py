"""Notices changes to shared files, which matter to the leak check and not to a pass."""

from collections.abc import Collection, Iterator
from itertools import islice

from skilld.daemon.listener import is_covered
from skilld.daemon.poller import Poller
from skilld.daemon.trees import UNWATCHED, entries_of
from skilld.system.paths import path_and_parents

_MOST_POLLED = 5000  # entries below one shared path
# These are shared so rarely that the check's own timer is enough for them.
_IGNORED_NAMES = UNWATCHED | {"__pycache__"}


class SharedFiles:
    """Tells whether any file below the shared paths has changed, from events or by polling."""

    def __init__(self) -> None:
        self._paths: Collection[str] = ()
        self._polled_paths: Collection[str] = ()
        self._has_event = False
        self.poller = Poller()

    def set_paths(self, paths: Collection[str], watched_trees: Collection[str]) -> None:
        """Follow these real paths from now on, and poll those that no recursive watch covers."""
        polled = [path for path in paths if not is_covered(path, watched_trees)]
        self._paths = paths
        if polled != self._polled_paths:
            self._polled_paths = polled
            self._update_poller()

    def record_event(self, path: str) -> bool:
        """Record a file event, on watchdog's thread. Return whether it is the first since `changed`."""
        if self._has_event or not self._is_shared(path):
            return False
        self._has_event = True
        return True

    def changed(self, poll: bool) -> bool:
        """Return whether a shared file has changed since the last call. Poll only if asked to."""
        had_event, self._has_event = self._has_event, False
        if poll and self.poller.changed():
            self._update_poller()
            return True
        return had_event

    def _is_shared(self, path: str) -> bool:
        top = next((step for step in path_and_parents(path) if step in self._paths), None)
        return top is not None and _IGNORED_NAMES.isdisjoint(path.removeprefix(top).split("/"))

    def _update_poller(self) -> None:
        entries = [path for top in self._polled_paths for path in islice(_walk(top), _MOST_POLLED)]
        self.poller.set_paths(entries)


def _walk(top: str) -> Iterator[str]:
    """Yield the path, and every path below it that is not ignored."""
    yield top
    for entry in entries_of(top):
        if not entry.is_dir(follow_symlinks=False):
            yield entry.path
        elif entry.name not in _IGNORED_NAMES:
            yield from _walk(entry.path)
