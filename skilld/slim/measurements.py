"""Labels each figure with how it was obtained, so that an estimate never looks like a count."""

from enum import StrEnum
from typing import TypedDict


class Measurement(StrEnum):
    EXACT = "exact"
    OBSERVED = "observed"  # seen in the agents' records, which may have gaps
    ESTIMATED = "estimated"
    UNAVAILABLE = "unavailable"


class Figure(TypedDict):
    value: int | None  # without evidence it is None, never 0
    measurement: Measurement


def labelled(value: int | None, measurement: Measurement) -> Figure:
    """Return the value with its label. None is always labelled `unavailable`."""
    return {"value": value, "measurement": Measurement.UNAVAILABLE if value is None else measurement}
