"""Reads the values that several commands take as arguments."""

import argparse
import time

from skilld.clock import parse_duration, parse_time


def moment(text: str) -> float:
    """Return the Unix time of a date, or of the moment a duration ago."""
    seconds = parse_duration(text)
    result = parse_time(text) if seconds is None else time.time() - seconds
    if result is None:
        raise argparse.ArgumentTypeError(
            f"{text} is neither a duration (30m, 2h, 7d) nor a date (2026-03-01, 2026-03-01T14:30)"
        )
    return result


def version_id(text: str) -> int:
    """Return the number of a version in the history."""
    if not (text.isascii() and text.isdigit()):
        raise argparse.ArgumentTypeError(f"{text} is not a version's number. The skill's name comes first")
    return int(text)
