"""The last result of each check, in the few words that `status` needs."""

from collections.abc import Collection, Iterable, Mapping
from enum import StrEnum
from typing import Any, NamedTuple

from skilld.system.statefile import expect, expect_time


class CheckStatus(StrEnum):
    OK = "ok"
    FAILED = "failed"
    SKIPPED = "skipped"
    UNKNOWN = "unknown"


def verdict_key(check: str, agent: str, target: str) -> str:
    return ":".join(filter(None, (check, agent, target)))


class CheckResult(NamedTuple):
    check: str
    agent: str  # empty for a check that has no agents
    target: str  # empty unless the agent was started for one of the `[[targets]]`
    status: CheckStatus
    at: float
    summary: str
    premise: str = ""  # a checksum of what was checked, where the check has one
    out_of_date: bool = False  # worked out on reading, and never stored

    @property
    def key(self) -> str:
        """Also the owner of its problems."""
        return verdict_key(self.check, self.agent, self.target)


CheckResults = Mapping[str, CheckResult]


def overall(statuses: Iterable[CheckStatus]) -> CheckStatus:
    present: Collection[CheckStatus] = set(statuses)
    return next(
        (each for each in (CheckStatus.FAILED, CheckStatus.OK, CheckStatus.SKIPPED) if each in present),
        CheckStatus.UNKNOWN,
    )


def decode_verdicts(content: dict[str, Any]) -> CheckResults:
    verdicts = (
        CheckResult(
            expect(check, str),
            expect(agent, str),
            expect(target, str),
            CheckStatus(status),
            expect_time(at),
            str(summary),
            str(content.get("premises", {}).get(verdict_key(check, agent, target), "")),
        )
        for check, agent, target, status, at, summary in content["verdicts"]
    )
    return {verdict.key: verdict for verdict in verdicts}


def encode_verdicts(verdicts: CheckResults) -> dict[str, Any]:
    return {
        "verdicts": [[v.check, v.agent, v.target, v.status, v.at, v.summary] for v in verdicts.values()],
        "premises": {key: verdict.premise for key, verdict in verdicts.items() if verdict.premise},
    }
