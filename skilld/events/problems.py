"""Keeps the open problems, and logs an event when one opens or closes."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

from skilld.events import Event
from skilld.events.write import EventLog
from skilld.problems import Problem, Remedy, RemedyStep, Severity, in_order
from skilld.system.codec import DecodeError, decode, encode
from skilld.system.statefile import StateFile, expect
from skilld.system.statefolder import StateFolder

_Remedies = Mapping[str, list[tuple[RemedyStep, ...]]]
_ByOwner = Mapping[str, tuple[Problem, ...]]


class OpenProblems:
    """The problems that are open now, by their owner.

    An owner is whatever reports a problem, such as the pass or a check. Only its owner closes a problem.
    """

    def __init__(self, folder: StateFolder, log: EventLog) -> None:
        self.file: StateFile[_ByOwner] = folder.file("problems.json", {}, _decode, _encode)
        self._log = log

    def of(self, owner: str) -> tuple[Problem, ...]:
        """Return the open problems of one owner."""
        return self.file.load().get(owner, ())

    def all(self) -> list[Problem]:
        return [problem for problems in self.file.load().values() for problem in problems]

    def report(self, owner: str, problems: Iterable[Problem]) -> None:
        """Make these the owner's open problems. The caller holds the lock."""
        before = {problem.key: problem for problem in self.of(owner)}
        after = {problem.key: problem for problem in in_order(problems)}
        closed = [old for key, old in before.items() if key not in after]
        opened = [new for key, new in after.items() if key not in before]
        events = [Event("problem.closed", {"code": old.code, "subject": old.subject}) for old in closed]
        events += (Event("problem.opened", new.to_json(), new.severity, new.drift) for new in opened)
        # Drift matters only when a problem opens, and the policy says what is dismissed. Neither is kept.
        kept = tuple(problem._replace(drift=False, dismissed=False) for problem in after.values())
        by_owner = {**self.file.load(), owner: kept}
        try:
            self._log.append(events)
        finally:
            self.file.save({name: each for name, each in by_owner.items() if each})


def _decode(content: dict[str, Any]) -> _ByOwner:
    """Read the problems. A remedy whose steps are not stored, or are another version's, is only text."""
    by_owner = {owner: list(map(_decode_row, rows)) for owner, rows in content["open"].items()}
    with suppress(DecodeError):
        remedies: _Remedies = decode(_Remedies, content.get("remedies", {}))
        for owner, all_steps in remedies.items():
            pairs = zip(by_owner[owner], all_steps, strict=True)
            by_owner[owner] = [problem._replace(remedy=Remedy(*steps)) for problem, steps in pairs]
    return {owner: tuple(problems) for owner, problems in by_owner.items()}


def _decode_row(row: list[Any]) -> Problem:
    code, severity, subject, message, remedy, drift, *cases = row
    return Problem(
        code=str(code),
        severity=Severity(severity),
        subject=str(subject),
        message=str(message),
        remedy=Remedy(str(remedy)),
        drift=bool(drift),
        cases=expect(cases[0], int) if cases else 1,
    )


def _encode(by_owner: _ByOwner) -> dict[str, Any]:
    return {
        "open": {owner: list(map(_encode_row, problems)) for owner, problems in by_owner.items()},
        "remedies": encode(
            {owner: [Remedy(each.remedy).steps for each in its] for owner, its in by_owner.items()}
        ),
    }


def _encode_row(problem: Problem) -> list[object]:
    """Return a problem as it is stored. The number of cases is left out when it is 1."""
    row = [
        problem.code,
        problem.severity,
        problem.subject,
        problem.message,
        str(problem.remedy),
        problem.drift,
    ]
    return row if problem.cases == 1 else [*row, problem.cases]
