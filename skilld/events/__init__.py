"""Events are what skilld did or noticed. `write` and `read` handle the log, and `describe` makes text."""

from collections.abc import Mapping
from typing import Any, NamedTuple

KEPT_LOGS = 3  # beside the current one

Record = Mapping[str, Any]  # one line of the log, as JSON


class Event(NamedTuple):
    """An event that is about to be logged. docs/reference/events.md lists the names and their fields."""

    name: str
    fields: Mapping[str, object] = {}
    level: str = "info"
    drift: bool = False  # whether somebody else changed what skilld had set up or last checked
