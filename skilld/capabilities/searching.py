"""Searches a text in a time that grows only with its length, however long its lines are."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property

# A sentence that forbids something, as in "never run" or "do not read or print".
_PROHIBITION = re.compile(
    r"\b(?:never|not|don['\u2019]t|avoid)\W{1,4}(?:ever |blindly )?"
    r"(?:read|open|access|touch|run|execut|us[ei]|pip|commit|print|copy|send|upload|shar|expos|delet|includ)"
    r"(?:(?![.;!?]\s|\b(?:but|except|instead|without|until|before)\b).)*\Z",
    re.IGNORECASE,
)
_LONGEST_SENTENCE = 160


def numbered(matches: Iterable[re.Match[str]], first_line: int = 1) -> Iterator[tuple[int, re.Match[str]]]:
    """Yield each match with the number of its line. The matches are of one text, and in order."""
    line, position = first_line, 0
    for match in matches:
        line += match.string.count("\n", position, match.start())
        position = match.start()
        yield line, match


class Text:
    """The text of one file, for the rules that look at single lines."""

    def __init__(self, whole: str) -> None:
        self.whole = whole
        self._lowered = whole.lower()

    @cached_property
    def lines(self) -> list[str]:
        return self.whole.split("\n")

    def lines_with(self, words: Iterable[str]) -> Iterator[tuple[int, str]]:
        """Yield the number and the text of each line that has one of these lower-case words, in any case.

        A line that ends in a backslash or in a pipe comes with the next, as in a shell.
        """
        last = 0
        for first in sorted({number for word in words for number in self._numbers_of_lines_with(word)}):
            if first > last:
                last = first
                while last < len(self.lines) and _goes_on(self.lines[last - 1]):
                    last += 1
                yield first, " ".join(line.removesuffix("\\") for line in self.lines[first - 1 : last])

    def _numbers_of_lines_with(self, word: str) -> Iterator[int]:
        number, line_end = 1, 0
        while line_end >= 0 and (start := self._lowered.find(word, line_end)) >= 0:
            number += self._lowered.count("\n", line_end, start)
            yield number
            line_end = self._lowered.find("\n", start)


def _goes_on(line: str) -> bool:
    is_table_row = line.lstrip().startswith("|")
    return line.endswith("\\") or (line.rstrip().endswith("|") and not is_table_row)


def is_forbidden(line: str, position: int) -> bool:
    """Tell whether the sentence that leads up to this position forbids what follows."""
    return _PROHIBITION.search(line[max(0, position - _LONGEST_SENTENCE) : position]) is not None
