"""Problems, which are reported and lived with, and errors, which end a command."""

import os
from collections.abc import Iterable
from enum import StrEnum
from typing import NamedTuple

from skilld.text import plural


class Severity(StrEnum):
    ERROR = "error"
    WARNING = "warning"


class Problem(NamedTuple):
    code: str
    severity: Severity
    subject: str
    message: str
    remedy: str
    drift: bool = False  # whether its opening is logged as drift
    cases: int = 1  # how many cases it stands for, where there are too many to keep one by one
    dismissed: bool = False

    @property
    def key(self) -> tuple[str, str]:
        """What makes it the same problem from one pass to the next."""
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
    return Problem(code, Severity.ERROR, subject, message, remedy, drift)


def warning(code: str, subject: str, message: str, remedy: str, *, drift: bool = False) -> Problem:
    return Problem(code, Severity.WARNING, subject, message, remedy, drift)


def undismissed(problems: Iterable[Problem]) -> list[Problem]:
    return [problem for problem in problems if not problem.dismissed]


def any_error(problems: Iterable[Problem]) -> bool:
    return any(problem.severity is Severity.ERROR for problem in undismissed(problems))


def tally(problems: Iterable[Problem]) -> list[str]:
    """Count the problems that are not dismissed, as in `["1 error", "3 warnings"]`."""
    counts = dict.fromkeys(Severity, 0)
    for problem in undismissed(problems):
        counts[problem.severity] += problem.cases
    return [plural(count, severity) for severity, count in counts.items() if count]


def in_order(problems: Iterable[Problem]) -> tuple[Problem, ...]:
    """Each problem once, errors first. Of two with one key, the later stands."""
    unique = {problem.key: problem for problem in problems}
    return tuple(sorted(unique.values(), key=lambda problem: (problem.severity, problem.key)))


def reason(failure: OSError) -> str:
    """The system's words for a failure, to go inside a sentence."""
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
    """For a failure that no closer code has words for."""
    subject = os.fsdecode(failure.filename) if isinstance(failure.filename, str | bytes) else "skilld"
    remedy = "Check that it exists, that you may use it, and that its disk has room."
    return SkilldError("system-error", subject, f"{subject}: {reason(failure)}.", remedy)
