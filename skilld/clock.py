"""Parses and formats durations and times for the config, the log and the terminal."""

import re
import time
from datetime import datetime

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
