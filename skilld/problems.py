"""Defines problems, which skilld reports while it goes on working, and errors, which end a command."""

import os
from collections.abc import Iterable
from enum import StrEnum
from typing import NamedTuple

from skilld.text import plural


class Severity(StrEnum):
    ERROR = "error"
    WARNING = "warning"


class Problem(NamedTuple):
    """Something that is wrong, with what the user can do about it."""

    code: str  # the kind of problem, such as `conflict`
    severity: Severity
    subject: str  # the path or name that it is about
    message: str
    remedy: str
    drift: bool = False  # whether it is logged as drift when it first appears
    cases: int = 1  # more than 1 if it sums up cases that are too many to list
    dismissed: bool = False

    @property
    def key(self) -> tuple[str, str]:
        """The values that identify this problem from one pass to the next."""
        return self.code, self.subject

    def to_json(self) -> dict[str, object]:
        return {
            "code": self.code,
            "severity": self.severity,
            "subject": self.subject,
            "message": self.message,
            "remedy": self.remedy,
            "count": self.cases,
            "dismissed": self.dismissed,
        }


def error(code: str, subject: str, message: str, remedy: str, *, drift: bool = False) -> Problem:
    return Problem(
        code=code, severity=Severity.ERROR, subject=subject, message=message, remedy=remedy, drift=drift
    )


def warning(code: str, subject: str, message: str, remedy: str, *, drift: bool = False) -> Problem:
    return Problem(
        code=code, severity=Severity.WARNING, subject=subject, message=message, remedy=remedy, drift=drift
    )


def undismissed(problems: Iterable[Problem]) -> list[Problem]:
    return [problem for problem in problems if not problem.dismissed]


def any_error(problems: Iterable[Problem]) -> bool:
    """Tell whether any of the problems is an error that is not dismissed."""
    return any(problem.severity is Severity.ERROR for problem in undismissed(problems))


def tally(problems: Iterable[Problem]) -> list[str]:
    """Count the problems that are not dismissed, as in `["1 error", "3 warnings"]`."""
    counts = dict.fromkeys(Severity, 0)
    for problem in undismissed(problems):
        counts[problem.severity] += problem.cases
    return [plural(count, severity) for severity, count in counts.items() if count]


def in_order(problems: Iterable[Problem]) -> tuple[Problem, ...]:
    """Return the problems sorted, with errors first. If two have the same key, only the later is kept."""
    unique = {problem.key: problem for problem in problems}
    return tuple(sorted(unique.values(), key=lambda problem: (problem.severity, problem.key)))


def reason(failure: OSError) -> str:
    """Return the system's description of a failure, starting in lower case to fit inside a sentence."""
    text = failure.strerror or str(failure)
    return text[:1].lower() + text[1:]


def problems_json(problems: Iterable[Problem]) -> list[dict[str, object]]:
    return [problem.to_json() for problem in problems]


class SkilldError(Exception):
    """A failure or a refusal, with its cause and its remedy."""

    exit_code = 1

    def __init__(self, code: str, subject: str, message: str, remedy: str) -> None:
        super().__init__(message)
        self.problem = error(code, subject, message, remedy)


class InputError(SkilldError):
    """Wrong usage, or a config or policy that cannot be acted on."""

    exit_code = 2


def system_error(failure: OSError) -> SkilldError:
    """Return a general error for an OSError that has no message of its own."""
    subject = os.fsdecode(failure.filename) if isinstance(failure.filename, str | bytes) else "skilld"
    remedy = "Check that it exists, that you may use it, and that its disk has room."
    return SkilldError("system-error", subject, f"{subject}: {reason(failure)}.", remedy)
