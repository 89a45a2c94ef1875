"""Searches a text in bounded time, however long it and its lines are."""

import heapq
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

_LONGEST_LINE = 4000  # of a longer one, such as minified code, only the parts around the words are looked at
_BEFORE_WORD = 200
_AFTER_WORD = 1000
_MOST_CHARACTERS = 400_000  # that one rule looks at closely in one file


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
        self.is_cut_short = False  # whether a rule had too many lines to look at them all
        self._lowered = whole.lower()

    @cached_property
    def lines(self) -> list[str]:
        return self.whole.split("\n")

    def lines_with(self, words: Iterable[str]) -> Iterator[tuple[int, str]]:
        """Yield the number and the text of each line that has one of these lower-case words, in any case.

        A line that ends in a backslash or in a pipe comes with the next, as in a shell.
        """
        present = [word for word in words if word in self._lowered]
        characters = 0
        for number, line in self._whole_lines_with(present):
            for part in [line] if len(line) <= _LONGEST_LINE else _parts_around(present, line):
                characters += len(part)
                if characters > _MOST_CHARACTERS:
                    self.is_cut_short = True
                    return
                yield number, part

    def _whole_lines_with(self, words: Sequence[str]) -> Iterator[tuple[int, str]]:
        last = 0
        for first in heapq.merge(*map(self._numbers_of_lines_with, words)):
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


def _parts_around(words: Sequence[str], line: str) -> Iterator[str]:
    """Yield parts of a line, so that each word is in one together with most of what follows it."""
    pattern, position = re.compile("|".join(map(re.escape, words)), re.IGNORECASE), 0
    while word := pattern.search(line, position):
        yield line[max(0, word.start() - _BEFORE_WORD) : word.start() + _AFTER_WORD]
        position = word.start() + _AFTER_WORD // 2


def _goes_on(line: str) -> bool:
    is_table_row = line.lstrip().startswith("|")
    return line.endswith("\\") or (line.rstrip().endswith("|") and not is_table_row)
