"""Notices changes by polling, for the paths that no watch covers."""

import time
from collections.abc import Collection

from skilld.system.files import COARSEST_TICK_NS, stamp_of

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
