"""Notices changes by asking, where there are no events to rely on."""

import time
from collections.abc import Collection

from skilld.system.files import COARSEST_TICK_NS, stamp_of

PERIOD = 1.0


class Poller:
    """Compares the times of folders and files. A folder's time changes when its entries do."""

    def __init__(self) -> None:
        self._paths: tuple[str, ...] = ()
        self._print = hash(())
        self._unsettled = False

    @property
    def period(self) -> float | None:
        """Longer for a very large library, so that polling never takes more than about 1% of a core."""
        return max(PERIOD, len(self._paths) // 2000) if self._paths else None

    def cover(self, paths: Collection[str]) -> None:
        if (wanted := tuple(sorted(paths))) != self._paths:
            self._paths = wanted
            self.changed()

    def doubt(self) -> None:
        """After a repair: if it is undone before the next look, that look sees what the last one did."""
        self._unsettled = True

    def changed(self) -> bool:
        stamps = tuple(map(stamp_of, self._paths))
        changed = self._unsettled or hash(stamps) != self._print
        # A second change within one tick of a coarse clock leaves the same times, so look once more.
        now = time.time_ns()
        self._unsettled = any(stamp and abs(now - stamp[0]) < COARSEST_TICK_NS for stamp in stamps)
        self._print = hash(stamps)
        return changed
