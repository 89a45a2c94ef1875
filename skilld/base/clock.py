"""Parses and formats durations and times, and tells ages without trusting the clock.

An age is only the time that the machine's uptime vouches for, as no setting of the clock changes that.
"""

import math
import re
import sys
import time
from collections.abc import Iterable, Sequence
from datetime import datetime
from itertools import accumulate, pairwise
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
    seconds = time.time() - moment
    return f"{span(seconds)} ago" if seconds >= 10 else "just now"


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


def uptime() -> float:
    """Return the seconds since the machine started, with those that it has slept."""
    if sys.platform == "darwin":
        return time.clock_gettime(time.CLOCK_MONOTONIC)
    with open("/proc/uptime", "rb") as file:  # faketime, and its like, would shift `clock_gettime` too
        return float(file.read().split()[0])


_SLACK = 1.0  # seconds by which the clock and the uptime may differ, as they are not read at one instant


class Clock(NamedTuple):
    """The last reading of the clock, and the gaps before it. The fields are the keys of clock.json."""

    now: Time = 0.0  # so all the time before the first reading is a gap
    uptime: float = 0.0
    gaps: tuple[tuple[Time, Time], ...] = ()  # the start and the end of each time that may not have passed

    def read(self, now: float, uptime: float) -> "Clock":
        """Return the clock after one more reading. If it has gone back, what lay ahead is forgotten."""
        has_restarted = uptime < self.uptime
        vouched_until = self.now + (uptime if has_restarted else uptime - self.uptime) if self.now else 0.0
        gaps = (*self.gaps, (vouched_until, now)) if now > vouched_until + _SLACK else self.gaps
        return Clock(now, uptime, tuple((start, min(end, now)) for start, end in gaps if start < now))

    def believing(self, seconds: float, most: float = math.inf) -> "Clock":
        """Return the clock on which the gaps of up to this length count, each for no more than `most`."""
        gaps = ((start, end - most if end - start <= seconds else end) for start, end in self.gaps)
        return self._replace(gaps=tuple((start, end) for start, end in gaps if start < end))

    def age(self, moment: float) -> float:
        """Return the seconds that have surely passed since then."""
        unsure = sum(end - max(start, moment) for start, end in self.gaps if end > moment)
        return max(0.0, self.now - moment - unsure)

    def ages(self, moments: Sequence[float]) -> list[float]:
        """Return the ages of things that happened in this order. None is younger than a later one.

        So what a wrong clock has stamped with a future time does not stay until then.
        """
        return list(accumulate(map(self.age, reversed(moments)), max))[::-1]


def clock_from(readings: Iterable[float | None], now: float) -> Clock:
    """Return the clock as another program's times show it. Without an uptime, each pause is a gap."""
    earlier = sorted(each for each in readings if each and each < now)
    return Clock(now, gaps=tuple(pairwise([0.0, *earlier, now])))
