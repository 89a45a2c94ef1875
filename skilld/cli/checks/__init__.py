"""One module for each check, with `configure` and `perform`."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from skilld.engine.verdicts import Result


class Report(NamedTuple):
    status: Result
    summary: str
    content: Mapping[str, object]  # for --json
    show: Callable[[], None]  # prints the detail
