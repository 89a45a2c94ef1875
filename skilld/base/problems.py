"""Defines problems, which skilld reports while it goes on working, and errors, which end a command."""

import os
from collections.abc import Callable, Iterable
from enum import StrEnum
from typing import NamedTuple, TypeVar

from skilld.base.requests import Request, Resolve, Sync
from skilld.base.text import plural

T = TypeVar("T")


class Severity(StrEnum):
    ERROR = "error"
    WARNING = "warning"


class Shell(str):
    """What a remedy tells the user to type, if it is no command of skilld's."""


class RemedyStep(NamedTuple):
    """Whole sentences, or a few words and the command that they lead up to."""

    text: str
    request: Request | None = None
    shell: str = ""
    button: str = ""  # what the page's button says, where `text` would not do

    @property
    def command(self) -> str:
        return str(self.request or self.shell)


class Remedy:
    """What the user can do, step by step. `str` gives it as the terminal, JSON and the events have it.

    A command belongs to the text before it, as in `Remedy("It is gone.", "Bring it back", Restore(names))`.
    """

    def __init__(self, *parts: "str | Request | Shell | RemedyStep | Remedy") -> None:
        steps: list[RemedyStep] = []
        for part in filter(None, parts):
            if isinstance(part, Request):
                steps[-1] = steps[-1]._replace(request=part)
            elif isinstance(part, Shell):
                steps[-1] = steps[-1]._replace(shell=str(part))
            elif isinstance(part, Remedy):
                steps += part.steps
            else:
                steps.append(RemedyStep(part) if isinstance(part, str) else part)
        self.steps: tuple[RemedyStep, ...] = tuple(steps)

    @property
    def requests(self) -> list[Request]:
        return [each.request for each in self.steps if each.request]

    def in_project(self) -> "Remedy":
        """Return it with commands that act on the current project's skills."""
        return Remedy(
            *(each._replace(request=each.request and each.request.in_project()) for each in self.steps)
        )

    def __str__(self) -> str:
        pieces = (
            f"{each.text}:  {each.command}    " if each.command else f"{each.text} " for each in self.steps
        )
        return "".join(pieces).rstrip(" ")

    def __repr__(self) -> str:
        return f"Remedy{self.steps}"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Remedy) and other.steps == self.steps

    def __hash__(self) -> int:
        return hash(self.steps)


MERGE_BY_KEY = Remedy("Merge the two sides", Resolve(all=True))  # of the policy, or of a lock file


def then_sync(text: str) -> RemedyStep:
    """Return the step that runs a pass once the user has removed a problem's cause."""
    return RemedyStep(text, Sync(), button=f"{text} run a pass")


class Problem(NamedTuple):
    """Something that is wrong, with what the user can do about it."""

    code: str  # the kind of problem, such as `conflict`
    severity: Severity
    subject: str  # the path or name that it is about
    message: str
    remedy: Remedy
    drift: bool = False  # whether it is logged as drift when it first appears
    cases: int = 1  # more than 1 if it sums up cases that are too many to list
    dismissed: bool = False
    skills: tuple[str, ...] = ()  # those that its message sums up; not stored

    @property
    def key(self) -> tuple[str, str]:
        """The values that identify this problem from one pass to the next."""
        return self.code, self.subject

    def in_project(self) -> "Problem":
        return self._replace(remedy=self.remedy.in_project())

    def to_json(self) -> dict[str, object]:
        return {
            "code": self.code,
            "severity": self.severity,
            "subject": self.subject,
            "message": self.message,
            "remedy": str(self.remedy),
            "count": self.cases,
            "dismissed": self.dismissed,
        }


def error(code: str, subject: str, message: str, remedy: str | Remedy, *, drift: bool = False) -> Problem:
    return Problem(code, Severity.ERROR, subject, message, Remedy(remedy), drift)


def warning(code: str, subject: str, message: str, remedy: str | Remedy, *, drift: bool = False) -> Problem:
    return Problem(code, Severity.WARNING, subject, message, Remedy(remedy), drift)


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

    def __init__(self, code: str, subject: str, message: str, remedy: str | Remedy) -> None:
        super().__init__(message)
        self.problem = error(code, subject, message, remedy)


class InputError(SkilldError):
    """Wrong usage, or a config or policy that cannot be acted on."""

    exit_code = 2


class UnknownSkillError(SkilldError):
    """No skill of the user's library has this name, though one of the current project may."""


def system_error(failure: OSError) -> SkilldError:
    """Return a general error for an OSError that has no message of its own."""
    subject = os.fsdecode(failure.filename) if isinstance(failure.filename, str | bytes) else "skilld"
    remedy = "Check that it exists, that you may use it, and that its disk has room."
    return SkilldError("system-error", subject, f"{subject}: {reason(failure)}.", remedy)


def attempt(job: Callable[[], T]) -> T | SkilldError:
    """Return the job's result or its failure, so that one bad item does not stop the rest."""
    try:
        return job()
    except SkilldError as failure:
        return failure
    except OSError as failure:
        return system_error(failure)
