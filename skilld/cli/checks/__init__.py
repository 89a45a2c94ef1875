"""One module for each check, with `configure` and `perform`."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from skilld.checks.results import CheckStatus


class Report(NamedTuple):
    status: CheckStatus
    summary: str
    content: Mapping[str, object]  # for --json
    show: Callable[[], None]  # prints the detail
    incomplete: bool = False  # a bad input cut it short

    @property
    def exit_code(self) -> int:
        return 2 if self.incomplete else int(self.status is CheckStatus.FAILED)
