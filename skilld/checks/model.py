"""What a check is given, and what it must provide.

`skilld check`, the daemon's timers, `status` and the page know a check only as a `Check`. They all import
the module that defines it, so that module should import anything slow inside its functions.
"""

import argparse
import time
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from typing import NamedTuple

from skilld.base.lines import Group
from skilld.base.problems import Problem
from skilld.checks.scanning import Sarif
from skilld.config.check_results import CheckResult, CheckStatus, ResultStore, overall
from skilld.links.survey import Inputs, Survey

Progress = Callable[[Sequence[str]], Iterable[str]]


class CheckRun(NamedTuple):
    """One run of one check."""

    check: str
    options: argparse.Namespace  # with a value for each flag that the check's `configure` adds
    inputs: Inputs
    survey: Callable[[], Survey]  # reads the disk, with `inputs`
    survey_again: Callable[[], Survey]  # loads the inputs anew first
    results: ResultStore
    progress: Progress = iter  # shows a bar while the check goes through a list
    after_change: bool = False  # the daemon runs it because something has changed, and not on its timer
    # Tells whether a project's team has accepted what this rule finds at this path.
    is_accepted: Callable[[str, str], bool] = lambda rule, path: False

    def record(self, status: CheckStatus, summary: str, problems: Iterable[Problem]) -> None:
        """Store the check's one result for `status`, and make these its open problems."""
        with self.results.folder.lock():
            last = self.results.load().get(self.check)
            self.results.save([(CheckResult(self.check, status, time.time(), summary), problems)])
            if not (self.after_change and last and last.status is status):
                self.results.log_run(self.check, status)

    def save(self, results: Iterable[tuple[CheckResult, Iterable[Problem]]], served: Container[str]) -> None:
        """Store results of single agents, and forget those whose keys are not served. Needs the lock."""
        stored = self.results.load().values()
        self.results.save(
            results, [each.key for each in stored if each.check == self.check and each.key not in served]
        )


class Report(NamedTuple):
    """What a check found."""

    status: CheckStatus
    summary: str  # a few words
    content: Mapping[str, object] = {}  # for --json
    groups: Sequence[Group] = ()  # the details, for a person
    problems: Sequence[Problem] = ()  # about the check itself; they go to standard error
    see_all: str = "To see them all, add -v."  # ends a list that is cut
    sarif: Sarif | None = None  # printed in place of the details
    incomplete: bool = False  # a bad input cut it short

    @property
    def exit_code(self) -> int:
        return 2 if self.incomplete else int(self.status is CheckStatus.FAILED)


def report_on_agents(statuses: Sequence[CheckStatus], agents_json: object, groups: Sequence[Group]) -> Report:
    """Return the report of a check that has a status for each agent."""
    words = {
        status: "failed (out of date)" if status is CheckStatus.UNKNOWN else status for status in CheckStatus
    }
    counts = [f"{statuses.count(status)} {word}" for status, word in words.items() if status in statuses]
    status = overall(statuses or [CheckStatus.SKIPPED])
    return Report(status, ", ".join(counts) or "no agents", {"agents": agents_json}, groups)


class Schedule(NamedTuple):
    """When the daemon runs a check, or another command that it runs now and then."""

    interval: float
    timeout: float
    subject: object = None  # any value; the check also runs soon after this has changed
    watched: tuple[str, ...] = ()  # likewise after a change to any file in these folders
    watched_skills: tuple[str, ...] = ()  # or in these real folders of sources, which need no more watches
    inputs: tuple[str, ...] = ()  # files that `subject` depends on, and that a pass does not watch
    delay: float = 3  # from a change to the run
    burst: int = 1  # this many runs after changes may follow each other at once ...
    gap: float = 15  # ... but on average they are this far apart
    retries: int = 0  # how often a run that failed or was killed is repeated, before the interval is awaited
    serves: bool = False  # its process stays for further changes, and is told which files have settled


class Review(NamedTuple):
    """How much of a stored result is still true."""

    problems: Sequence[Problem]  # those that still apply
    changed: bool = False  # whether what was checked is different now
    status: CheckStatus | None = None  # if it does not follow from the errors among those problems


class Check(NamedTuple):
    """One check. Only the first four fields are required."""

    name: str  # as in `skilld check NAME`
    description: str  # for --help
    example: str  # a command line, for --help
    run: Callable[[CheckRun], Report]
    order: int = 100  # `skilld check` runs the lowest first
    configure: Callable[[argparse.ArgumentParser], None] = lambda _: None  # adds its own flags
    waiting_text: str = ""  # shown beside a spinner while it runs
    # For a check that runs only when it is named: what `skilld check` reports in its place.
    among_others: Callable[[CheckRun], Report] | None = None
    # With these options it stores nothing, so it may use another config than the one that made the links.
    takes_any_config: Callable[[argparse.Namespace], bool] = lambda _: False
    # The rest is for a check that records its result. `status` has a line for each that has a `schedule`.
    # `schedule` returns None while the daemon has no reason to run the check.
    schedule: Callable[[Survey, ResultStore], Schedule | None] | None = None
    # Tells how much of a stored result is still true. Returns None if it no longer applies at all.
    review: Callable[[Survey, ResultStore, CheckResult], Review | None] = lambda _, results, result: Review(
        results.problems.of(result.key)
    )
    without_result: Callable[[Inputs], str] = lambda _: ""  # why there is none, if there is more to say
