"""Searches a text in bounded time, and tells a command that it only mentions from one that it wants run."""

import heapq
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from skilld.checks.capabilities.model import Capability, Mention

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


_ATTACK_WORDS = re.compile(
    r"\b(?:attack|malicious|malware|vulnerab|exploit|exfiltrat|inject|threat|dangerous|suspicious|compromis)"
)
_LEAST_LINES = 5  # with such a word, in the whole text
_LINES_BEFORE = 20
_LINES_AFTER = 5

# An order such as "never read or print". Only these words may stand between it and what it forbids.
_PROHIBITION = re.compile(
    r"""\b(?:never|do\ not|don['\u2019]t|must\ not|should\ not|avoid)
    (?: [\s,:*_]++
        (?: (?:read|open|access|touch|run|execut|us|pip|commit|print|copy|send|upload|shar|expos|delet|includ)
            (?:e|n?ing)?
          | or | and | ever | blindly | this | these | the | following | files? | commands? | like | such\ as
          | credentials | secrets? | tokens? | keys? | private | in | at
          | from | anything | under | any | circumstances | contents | of | cat | `[^`]*/[^`]*` )(?!\w)
    )*+ [\s,:*_`"'(]*+ [~$\w/]{0,12}\Z""",
    re.IGNORECASE | re.VERBOSE,
)
_CONDITION = re.compile(r"\b(?:if|when|unless|who|that)\b[^.,;]*\Z", re.IGNORECASE)
_LONGEST_SENTENCE = 160


def unless_forbidden(finding: Capability, line: str, position: int) -> Capability:
    """Return the finding, marked if the words before this position in its line forbid it."""
    before = line[max(0, position - _LONGEST_SENTENCE) : position]
    prohibition = _PROHIBITION.search(before)
    if prohibition is None or _CONDITION.search(before, 0, prohibition.start()):
        return finding
    # It has another identity, so that taking the prohibition away is a gain.
    return finding._replace(identity=f"never {finding.identity}", grave=False, mention=Mention.FORBIDDEN)


def mark_quoted(findings: Iterable[Capability], text: Text) -> Iterator[Capability]:
    """Yield the findings of a document, with those marked that are in a passage about attacks."""
    about_attacks: set[int] | None = None
    for finding in findings:
        if about_attacks is None:  # few documents have a finding
            lines = enumerate(text.lines, 1)
            about_attacks = {number for number, line in lines if _ATTACK_WORDS.search(line.lower())}
        nearby = range(finding.line - _LINES_BEFORE, finding.line + _LINES_AFTER + 1)
        if finding.grave and len(about_attacks) >= _LEAST_LINES and not about_attacks.isdisjoint(nearby):
            yield finding._replace(grave=False, mention=Mention.QUOTED)
        else:
            yield finding
