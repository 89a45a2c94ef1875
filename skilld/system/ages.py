"""Tells how old something is without trusting the clock, for all that is erased when it is old.

A jump of the clock looks like a pause between two of its readings. So an age leaves out its longest pause.
On a machine whose clock is right, things then expire later by that one pause.
"""

from collections.abc import Iterable, Sequence
from functools import reduce
from itertools import accumulate
from typing import NamedTuple

from skilld.system.codec import Time

_LONGEST_REAL_PAUSE = 366 * 86400.0  # a longer one never counts, even if it is not the longest


class Clock(NamedTuple):
    """The last reading of the clock, and the pauses before it. The fields are the keys of clock.json."""

    now: Time = 0.0  # so all the time before the first reading is a pause that never counts
    pauses: tuple[tuple[Time, Time], ...] = ()  # the start and the end of each that can be left out

    def read(self, now: float) -> "Clock":
        """Return the clock after one more reading. If it has gone back, what lay ahead is forgotten."""
        if now <= self.now:
            return Clock(now, tuple((start, min(end, now)) for start, end in self.pauses if start < now))
        shortest_kept = min(now - self.now, _LONGEST_REAL_PAUSE)
        longer = ((start, end) for start, end in self.pauses if end - start > shortest_kept)
        return Clock(now, (*longer, (self.now, now)))

    def age(self, moment: float, believed_pause: float = 0.0) -> float:
        """Return the seconds that have surely passed since then. A pause up to `believed_pause` counts."""
        unreal, longest = 0.0, 0.0
        for start, end in self.pauses:
            length = max(0.0, end - max(start, moment))
            if end - start > _LONGEST_REAL_PAUSE:
                unreal += length
            elif length > believed_pause:
                longest = max(longest, length)
        return max(0.0, self.now - moment - unreal - longest)

    def ages(self, moments: Sequence[float]) -> list[float]:
        """Return the ages of things that happened in this order. None is younger than a later one.

        So what a wrong clock has stamped with a future time does not stay until then.
        """
        return list(accumulate(map(self.age, reversed(moments)), max))[::-1]


def clock_from(readings: Iterable[float | None], now: float) -> Clock:
    """Return the clock as another program's times show it."""
    return reduce(Clock.read, [*sorted(filter(None, readings)), now], Clock())
