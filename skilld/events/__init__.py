"""Events: what skilld did or noticed. `write` and `read` handle the log, `describe` words a line."""

from collections.abc import Mapping
from typing import Any, NamedTuple

KEPT_LOGS = 3  # beside the current one

Record = Mapping[str, Any]  # one line of the log, as JSON


class Event(NamedTuple):
    name: str
    fields: Mapping[str, object] = {}
    level: str = "info"
    drift: bool = False
