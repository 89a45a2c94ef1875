"""One module for each check, with `configure` and `perform`."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from skilld.engine.verdicts import Result


class Report(NamedTuple):
    status: Result
    summary: str
    content: Mapping[str, object]  # for --json
    show: Callable[[], None]  # prints the detail
    incomplete: bool = False  # a bad input cut it short

    @property
    def exit_code(self) -> int:
        return 2 if self.incomplete else int(self.status is Result.FAILED)
