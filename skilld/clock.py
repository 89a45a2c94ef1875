"""Durations and times, as they are written in the config, the log and the terminal."""

import re
import time

_UNITS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}
_PART = r"(\d{1,9}(?:\.\d{1,9})?) *(ms|[smhdw]) *"


def parse_duration(text: str) -> float | None:
    """Seconds in `90s`, `5m` or `1h30m`; None for anything else."""
    text = text.strip().lower()
    if not re.fullmatch(f"(?:{_PART})+", text):
        return None
    return sum(float(number) * _UNITS[unit] for number, unit in re.findall(_PART, text))


def span(seconds: float) -> str:
    """A duration in its largest whole unit."""
    for unit, size in (("d", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * size:
            return f"{int(seconds // size)} {unit}"
    return f"{max(0, int(seconds))} s"


def ago(moment: float) -> str:
    return f"{span(time.time() - moment)} ago"


def iso(moment: float) -> str:
    seconds, microseconds = divmod(round(moment * 1e6), 1_000_000)
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(seconds)) + f".{microseconds:06d}Z"


def parse_time(text: str) -> float | None:
    """The moment of an ISO 8601 date or time, which is local unless it names a zone."""
    from datetime import datetime

    try:
        return datetime.fromisoformat(text).timestamp()
    except (ValueError, OverflowError):
        return None
