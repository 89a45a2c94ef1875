"""Stores the last result of each check, in the few words that `status` needs."""

from collections.abc import Collection, Iterable, Mapping
from enum import StrEnum
from typing import Any, NamedTuple

from skilld.clock import ago
from skilld.events import Event
from skilld.events.problems import OpenProblems
from skilld.events.write import EventLog
from skilld.problems import Problem
from skilld.system.paths import tilde
from skilld.system.statefile import StateFile, expect, expect_time
from skilld.system.statefolder import StateFolder


class CheckStatus(StrEnum):
    OK = "ok"
    FAILED = "failed"
    SKIPPED = "skipped"
    UNKNOWN = "unknown"


def overall(statuses: Iterable[CheckStatus]) -> CheckStatus:
    """Sum up several statuses. One failure outweighs all else, and one success outweighs any skips."""
    present = set(statuses)
    ranking = (CheckStatus.FAILED, CheckStatus.OK, CheckStatus.SKIPPED)
    return next((status for status in ranking if status in present), CheckStatus.UNKNOWN)


def result_key(check: str, agent: str, target: str) -> str:
    return ":".join(filter(None, (check, agent, target)))


class CheckResult(NamedTuple):
    check: str
    status: CheckStatus
    at: float
    summary: str
    agent: str = ""  # for a check that has a result for each agent
    target: str = ""  # if that agent was started for one of the `[[targets]]`
    premise: str = ""  # a checksum of what was checked, if the check has one
    out_of_date: bool = False  # worked out on reading, and never stored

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


class ResultStore:
    """The part of the state folder that the checks use."""

    def __init__(self, folder: StateFolder, problems: OpenProblems, log: EventLog) -> None:
        self.folder = folder  # for the lock, and for a check's own files
        self.problems = problems
        self._log = log
        self._file: StateFile[Mapping[str, CheckResult]] = folder.file("checks.json", {}, _decode, _encode)

    def load(self) -> Mapping[str, CheckResult]:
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


def _decode(content: dict[str, Any]) -> Mapping[str, CheckResult]:
    results = (
        CheckResult(
            check=expect(check, str),
            status=CheckStatus(status),
            at=expect_time(at),
            summary=str(summary),
            agent=expect(agent, str),
            target=expect(target, str),
            premise=str(content.get("premises", {}).get(result_key(check, agent, target), "")),
        )
        for check, agent, target, status, at, summary in content["verdicts"]
    )
    return {result.key: result for result in results}


def _encode(results: Mapping[str, CheckResult]) -> dict[str, Any]:
    return {
        "verdicts": [
            [each.check, each.agent, each.target, each.status, each.at, each.summary]
            for each in results.values()
        ],
        "premises": {key: result.premise for key, result in results.items() if result.premise},
    }
