"""Slimming: what the skills cost the agents, and the evidence on which are used."""

from enum import StrEnum


class Measurement(StrEnum):
    EXACT = "exact"
    OBSERVED = "observed"
    ESTIMATED = "estimated"
    UNAVAILABLE = "unavailable"


def labelled(value: float | None, measurement: Measurement) -> dict[str, object]:
    """No evidence is null, never 0."""
    return {"value": value, "measurement": Measurement.UNAVAILABLE if value is None else measurement}
