"""Stores the last result of each check, in the few words that `status` needs."""

from collections.abc import Collection, Iterable, Mapping
from enum import StrEnum
from typing import Annotated, NamedTuple

from skilld.base.clock import ago
from skilld.base.codec import Mark, Time
from skilld.base.homes import StateFolder
from skilld.base.paths import tilde
from skilld.base.problems import Problem
from skilld.base.statefile import StateFile
from skilld.config.events import Event, EventLog, OpenProblems


class CheckStatus(StrEnum):
    OK = "ok"
    FAILED = "failed"
    SKIPPED = "skipped"
    UNKNOWN = "unknown"


def overall(statuses: Iterable[CheckStatus]) -> CheckStatus:
    """Sum up several statuses. A success outweighs any skips, but not a failure, even an old one."""
    present = set(statuses)
    ranking = (CheckStatus.FAILED, CheckStatus.UNKNOWN, CheckStatus.OK, CheckStatus.SKIPPED)
    return next((status for status in ranking if status in present), CheckStatus.UNKNOWN)


def result_key(check: str, agent: str, target: str) -> str:
    return ":".join(filter(None, (check, agent, target)))


class CheckResult(NamedTuple):
    check: str
    status: CheckStatus
    at: Time
    summary: str
    agent: str = ""  # for a check that has a result for each agent
    target: str = ""  # if that agent was started for one of the `[[targets]]`
    premise: str = ""  # a checksum of what was checked, if the check has one
    out_of_date: Annotated[bool, Mark.NOT_STORED] = False  # worked out on reading

    @property
    def key(self) -> str:
        """What it is stored under. This is also the owner of its problems."""
        return result_key(self.check, self.agent, self.target)

    def describe(self) -> str:
        """Word it for a person, as in `claude ok: 3/3, 5 min ago`."""
        who = " for ".join(filter(None, (self.agent, tilde(self.target))))
        state = f"{self.status}:"
        if self.out_of_date:
            state = (
                "failed, and partly out of date:" if self.status is CheckStatus.FAILED else "out of date: was"
            )
        return f"{who} {state} {self.summary}, {ago(self.at)}".strip()


_Results = Mapping[str, CheckResult]  # by their keys


class ResultStore:
    """The part of the state folder that the checks use."""

    def __init__(self, folder: StateFolder, problems: OpenProblems, log: EventLog) -> None:
        self.folder = folder  # for the lock, and for a check's own files
        self.problems = problems
        self._log = log
        self._file: StateFile[_Results] = folder.state_file("checks.json", _Results, {}, key="results")

    def load(self) -> _Results:
        return self._file.load()

    def save(
        self, new: Iterable[tuple[CheckResult, Iterable[Problem]]], forget: Collection[str] = ()
    ) -> None:
        """Store each result with its problems, and drop those with the keys in `forget`. Needs the lock."""
        results = {key: result for key, result in self.load().items() if key not in forget}
        for key in forget:
            self.problems.report(key, ())
        for result, problems in new:
            self.problems.report(result.key, problems)
            results[result.key] = result
        self._file.save(results)

    def log_run(self, check: str, status: CheckStatus, **fields: object) -> None:
        level = "error" if status is CheckStatus.FAILED else "info"
        self._log.append([Event("check.finished", {"check": check, "status": status, **fields}, level)])
