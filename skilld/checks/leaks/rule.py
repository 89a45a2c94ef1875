"""Defines a built-in leak rule, and the detectors that find its matches."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from skilld.problems import Severity

# The end of a remedy for a detail that is fine on this machine alone.
OR_MOVE_IT = "or move the skill to a root that is not shared."

MatchTest = Callable[[re.Match[str]], object]


class Rule(NamedTuple):
    """One kind of leak, with the words that report it."""

    name: str
    severity: Severity
    message: str
    remedy: str


class Detector(NamedTuple):
    """One pattern that finds leaks for a rule. A rule may have several."""

    rule: Rule
    # Quick patterns, searched for in the whole text in lower case. Each starts with plain letters, which
    # makes it many times faster. The slow `pattern` is tried only on the lines that have a clue.
    clues: tuple[re.Pattern[bytes], ...]
    pattern: re.Pattern[str]
    is_leak: MatchTest  # spares a match by returning something false
    lines: int  # how many lines the pattern is given

    def matches(self, text: str) -> Iterator[re.Match[str]]:
        """Yield the matches that start on the text's first line, and that are not spared."""
        first_line, _, _ = text.partition("\n")
        return (
            match
            for match in self.pattern.finditer(text)
            if match.start() <= len(first_line) and self.is_leak(match)
        )


def detector(
    rule: Rule, clues: str | list[str], pattern: str, is_leak: MatchTest = bool, lines: int = 1
) -> Detector:
    """Compile a detector. `clues` are regular expressions, as a list or with spaces between them."""
    expressions = clues.split() if isinstance(clues, str) else clues
    return Detector(
        rule=rule,
        clues=tuple(re.compile(clue.encode()) for clue in expressions),
        pattern=re.compile(pattern),
        is_leak=is_leak,
        lines=lines,
    )


def before(match: re.Match[str], most: int = 80) -> str:
    """Return the text just before the match."""
    return match.string[max(0, match.start() - most) : match.start()]


def after(match: re.Match[str], most: int = 80) -> str:
    """Return the text just after the match."""
    return match.string[match.end() : match.end() + most]


def around(match: re.Match[str], most: int = 80) -> str:
    """Return the match with the text on both sides of it."""
    return match.string[max(0, match.start() - most) : match.end() + most]
