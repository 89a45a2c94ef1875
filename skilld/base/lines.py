"""The styled lines of a report, as values. A check builds them, and the terminal prints them."""

from collections.abc import Callable, Iterable, Sequence
from enum import StrEnum
from typing import NamedTuple, TypeVar

from skilld.base.problems import Problem, Severity, undismissed

T = TypeVar("T")


class Style(StrEnum):
    """How a piece of text looks on a terminal. The values are ANSI codes."""

    BOLD = "1"
    DIM = "2"
    BAD = "31"
    GOOD = "32"
    WARN = "33"


Piece = str | tuple[str, Style]  # a part of a line, plain or with a style
Line = tuple[Piece, ...]


class Item(NamedTuple):
    """One entry of a report, such as a finding and its remedy."""

    lines: tuple[Line, ...]
    cases: int = 1  # more than 1 if it sums up several findings


class Group(NamedTuple):
    """Items of one kind. Without -v only the first few are printed, so that they cannot hide the others."""

    items: Sequence[Item]
    kind: str = ""  # named in the line that says how many were left out
    few: int = 5  # how many are printed without -v
    indent: str = ""  # of the line that says how many were left out


def single_line(*pieces: Piece) -> Group:
    return Group([Item((pieces,))])


def group_by(things: Iterable[T], kind: Callable[[T], str], describe: Callable[[T], Item]) -> list[Group]:
    """Sort things into groups, in the order in which their kinds first appear."""
    items: dict[str, list[Item]] = {}
    for thing in things:
        items.setdefault(kind(thing), []).append(describe(thing))
    return [Group(each, name) for name, each in items.items()]


def severity_style(severity: Severity) -> Style:
    return Style.BAD if severity is Severity.ERROR else Style.WARN


def problem_groups(problems: Iterable[Problem]) -> list[Group]:
    """Describe the problems that are not dismissed, code by code, with the errors first."""

    def describe(problem: Problem) -> Item:
        label = f"{problem.code}:", severity_style(problem.severity)
        return Item(((label, " ", problem.message), ("  ", str(problem.remedy))), problem.cases)

    active = sorted(undismissed(problems), key=lambda problem: (problem.severity, problem.cases > 1))
    return group_by(active, lambda problem: problem.code, describe)
