"""Parses and formats durations and times, and tells ages without trusting the clock.

A jump of the clock looks like a pause between two of its readings. So an age leaves out its longest pause.
On a machine whose clock is right, things then expire later by that one pause.
"""

import re
import time
from collections.abc import Iterable, Sequence
from datetime import datetime
from functools import reduce
from itertools import accumulate
from typing import NamedTuple

from skilld.base.codec import Time

_SECONDS_PER_UNIT = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}
_NUMBER_AND_UNIT = r"(\d{1,9}(?:\.\d{1,9})?) *(ms|[smhdw]) *"


def parse_duration(text: str) -> float | None:
    """Return the seconds in a duration such as `90s`, `5m` or `1h30m`, or None if it is not one."""
    text = text.strip().lower()
    if not re.fullmatch(f"(?:{_NUMBER_AND_UNIT})+", text):
        return None
    return sum(float(number) * _SECONDS_PER_UNIT[unit] for number, unit in re.findall(_NUMBER_AND_UNIT, text))


def span(seconds: float) -> str:
    """Format a duration in the largest unit that fits into it at least twice, such as `90 s` or `3 h`."""
    for unit, size in (("d", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * size:
            return f"{int(seconds // size)} {unit}"
    return f"{max(0, int(seconds))} s"


def ago(moment: float) -> str:
    """Say how long ago a Unix time was, such as `3 h ago`."""
    return f"{span(time.time() - moment)} ago"


def iso(moment: float) -> str:
    """Format a Unix time as ISO 8601, in UTC and with microseconds."""
    seconds, microseconds = divmod(round(moment * 1e6), 1_000_000)
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(seconds)) + f".{microseconds:06d}Z"


def parse_time(text: str) -> float | None:
    """Return the Unix time of an ISO 8601 date or time, or else None. Without a zone, it is local time."""

    try:
        return datetime.fromisoformat(text).timestamp()
    except (ValueError, OverflowError):
        return None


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
