"""Words what a change has really done, from the pass that followed it."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from skilld.catalog.dismissals import concerns
from skilld.engine.passes import Outcome
from skilld.library.operation import Operation
from skilld.problems import Problem, Severity, undismissed

_MOST_WARNINGS = 3
_KEEPS_FROM_AN_AGENT = ("conflict", "still-visible")


class Result(NamedTuple):
    """The fields are the keys of the answer to a change."""

    summary: str
    warnings: Sequence[str] = ()  # why the agents may not have what the user expects
    skill: str | None = None  # the id of the source that the agents now get, after a change to one skill


class Prepared(NamedTuple):
    """A change that waits for a yes."""

    proposal: Operation  # what the user sees
    carry_out: Callable[[], Result] | None  # None if there is nothing to do
    warnings: tuple[str, ...] = ()
    is_final: bool = False  # Undo cannot take it back


def surprises(outcome: Outcome, problems_before: Sequence[Problem], names: Sequence[str]) -> list[str]:
    """Return the problems that a change has caused, and whatever keeps it from reaching the agents."""
    known = {(each.key, each.message) for each in problems_before}
    catalog = outcome.survey.catalog

    def matters(problem: Problem) -> bool:
        if (problem.key, problem.message) not in known:
            return True
        is_in_the_way = problem.severity is Severity.ERROR or problem.code in _KEEPS_FROM_AN_AGENT
        return is_in_the_way and any(concerns(problem, name, catalog) for name in names)

    messages = [problem.message for problem in undismissed(outcome.problems) if matters(problem)]
    if len(messages) > _MOST_WARNINGS:
        messages[_MOST_WARNINGS:] = [f"The overview lists {len(messages) - _MOST_WARNINGS:,} more."]
    return [*outcome.survey.off_sentences(names), *messages]
