"""Keeps the open problems, and logs an event when one opens or closes."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Annotated, Any, NamedTuple

from skilld.events import Event
from skilld.events.write import EventLog
from skilld.problems import Problem, Remedy, RemedyStep, Severity, in_order
from skilld.system.codec import DecodeError, Form, decode
from skilld.system.statefile import StateFile
from skilld.system.statefolder import StateFolder


class _StoredProblem(NamedTuple):
    """An open problem as it is stored. It has its remedy both as text and as steps."""

    code: str
    severity: Severity
    subject: str
    message: str
    remedy: str
    drift: bool
    cases: int
    steps: Any

    @classmethod
    def of(cls, problem: Problem) -> "_StoredProblem":
        code, severity, subject, message, remedy, drift, cases, _ = problem
        return cls(code, severity, subject, message, str(remedy), drift, cases, remedy.steps)

    def as_problem(self) -> Problem:
        remedy = Remedy(self.remedy)
        with suppress(DecodeError):  # steps that are missing, or are another version's, leave only the text
            remedy = Remedy(*decode(tuple[RemedyStep, ...], self.steps))
        return Problem(self.code, self.severity, self.subject, self.message, remedy, self.drift, self.cases)


_Kept = Annotated[Problem, Form(_StoredProblem, _StoredProblem.as_problem, _StoredProblem.of)]
_ByOwner = Mapping[str, tuple[_Kept, ...]]


class OpenProblems:
    """The problems that are open now, by their owner.

    An owner is whatever reports a problem, such as the pass or a check. Only its owner closes a problem.
    """

    def __init__(self, folder: StateFolder, log: EventLog) -> None:
        self.file: StateFile[_ByOwner] = folder.state_file("problems.json", _ByOwner, {}, key="open")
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
