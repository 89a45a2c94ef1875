"""Notices changes to shared files, which matter to the leak check and not to a pass."""

from collections.abc import Collection, Iterator
from itertools import islice

from skilld.daemon.poller import Poller
from skilld.daemon.pruning import UNWATCHED, entries_of, is_covered
from skilld.system.paths import path_and_parents

_MOST_POLLED = 5000
_NEVER_SHARED = UNWATCHED | {"__pycache__"}  # or so rarely that the timer will do


class SharedFiles:
    def __init__(self) -> None:
        self._tops: Collection[str] = ()
        self._polled: Collection[str] = ()
        self._stirred = False
        self.poller = Poller()

    def follow(self, tops: Collection[str], watched: Collection[str]) -> None:
        """Those of the real paths that lie in no recursive watch are polled."""
        polled = [top for top in tops if not is_covered(top, watched)]
        self._tops = tops
        if polled != self._polled:
            self._polled = polled
            self._list()

    def _matters(self, path: str) -> bool:
        top = next((step for step in path_and_parents(path) if step in self._tops), None)
        return top is not None and set(path[len(top) :].split("/")).isdisjoint(_NEVER_SHARED)

    def heard(self, path: str) -> bool:
        """On watchdog's thread. Returns whether this is news."""
        if self._stirred or not self._matters(path):
            return False
        self._stirred = True
        return True

    def changed(self, poll: bool) -> bool:
        stirred, self._stirred = self._stirred, False
        if poll and self.poller.changed():
            self._list()
            return True
        return stirred

    def _list(self) -> None:
        self.poller.cover([path for top in self._polled for path in islice(_entries(top), _MOST_POLLED)])


def _entries(top: str) -> Iterator[str]:
    yield top
    for entry in entries_of(top):
        if not entry.is_dir(follow_symlinks=False):
            yield entry.path
        elif entry.name not in _NEVER_SHARED:
            yield from _entries(entry.path)
