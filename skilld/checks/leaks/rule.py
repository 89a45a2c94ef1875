"""The shape of a built-in rule."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from skilld.problems import Severity

Judge = Callable[[re.Match[str]], object]


class Rule(NamedTuple):
    name: str
    severity: Severity
    message: str
    remedy: str
    secret: bool = False  # what it matches is never shown


class Detector(NamedTuple):
    """One way in which a rule fires."""

    rule: Rule
    # Searched for in the whole text, in lower case. Each starts with plain letters, which is many times
    # quicker, and only the lines that have one meet the pattern.
    clues: tuple[re.Pattern[bytes], ...]
    pattern: re.Pattern[str]
    judge: Judge  # spares a match by returning something false
    lines: int  # how many lines the pattern is given

    def matches(self, text: str) -> Iterator[re.Match[str]]:
        first_line = text.find("\n") % (len(text) + 1)
        return (
            match
            for match in self.pattern.finditer(text)
            if match.start() <= first_line and self.judge(match)
        )


def detector(
    rule: Rule, clues: str | list[str], pattern: str, judge: Judge = bool, lines: int = 1
) -> Detector:
    """`clues` are regular expressions, as a list or with spaces between them."""
    each = clues.split() if isinstance(clues, str) else clues
    return Detector(
        rule, tuple(re.compile(clue.encode()) for clue in each), re.compile(pattern), judge, lines
    )


def before(match: re.Match[str], most: int = 80) -> str:
    return match.string[max(0, match.start() - most) : match.start()]


def after(match: re.Match[str], most: int = 80) -> str:
    return match.string[match.end() : match.end() + most]


def around(match: re.Match[str], most: int = 80) -> str:
    return match.string[max(0, match.start() - most) : match.end() + most]
