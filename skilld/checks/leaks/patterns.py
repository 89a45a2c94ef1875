"""Reads and applies the private patterns, which match as in `grep -E -i`. Nothing here reveals one.

No Python engine takes grep's dialect as it is, and the differences fail silently. No message here may
repeat any part of a pattern.
"""

import hashlib
import os
import re
from collections.abc import Iterator
from typing import NamedTuple

import regex

from skilld.base.files import read_file
from skilld.base.git.commands import is_tracked
from skilld.base.paths import tilde
from skilld.base.problems import InputError, Problem, Remedy, Shell, error, reason, warning
from skilld.base.text import ENCODING_REMEDY, decode, encoding_fault, quote
from skilld.config import has_stray_space

_MOST_REPEATS = 32767  # grep's own limit
_MOST_SIZE = 200_000  # `regex` writes a counted repeat out in full
_SIMPLE_REPEATS = re.compile(r"[*+?]+")
_INTERVAL = re.compile(r"\{([0-9]*)(,?)([0-9]*)\}")
_CLASSES = {
    **{name: f"[:{name}:]" for name in ("alpha", "blank", "cntrl", "graph", "print", "punct", "space")},
    "upper": "[:alpha:]",  # when case is ignored
    "lower": "[:alpha:]",
    "alnum": "[:alpha:][:digit:]",
    "digit": "0-9",
    "xdigit": "0-9A-Fa-f",
}
_ANCHORS = {"<": r"\m", ">": r"\M", "b": r"\b", "B": r"\B", "`": "^", "'": "$"}
_SETS = {"w": r"\w", "W": r"[^\w\n]", "s": r"[^\S\n]", "S": r"\S"}


class PatternError(Exception):
    """The pattern is not valid for `grep -E`, or is too big. The text says why."""


class _Piece(NamedTuple):
    """A part of the pattern, translated for `regex`."""

    text: str
    size: int = 1  # how many atoms it has once its counted repeats are written out


def compile_grep(pattern: str) -> "regex.Pattern[str]":
    """Compile a `grep -E -i` pattern. No match of the result crosses a line end."""
    try:
        return regex.compile(
            _Parser(pattern).alternatives(0).text, regex.IGNORECASE | regex.MULTILINE | regex.V0
        )
    except RecursionError:
        raise PatternError("it is nested too deeply") from None
    except regex.error:
        raise PatternError("it cannot be compiled") from None


class _Parser:
    """Reads a grep pattern from left to right.

    Each method consumes one construct, and returns its translation.
    """

    def __init__(self, pattern: str) -> None:
        self.pattern = pattern
        self.position = 0
        self.groups = 0
        self.closed: set[int] = set()  # the groups that a back-reference may name

    def _peek(self, count: int = 1) -> str:
        return self.pattern[self.position : self.position + count]

    def _take(self) -> str:
        self.position += 1
        return self.pattern[self.position - 1 : self.position]

    def alternatives(self, depth: int) -> _Piece:
        """Read branches with `|` between them, up to the end or to the `)` of the enclosing group."""
        branches: list[list[_Piece]] = [[]]
        while (char := self._peek()) and not (char == ")" and depth):
            if char == "|":
                self._take()
                branches.append([])
            elif repeat := self._repeat():
                if branches[-1]:  # one with nothing before it repeats nothing
                    last = branches[-1].pop()
                    branches[-1].append(_Piece(f"(?:{last.text}){repeat.text}", last.size * repeat.size))
            else:
                branches[-1].append(self._atom(depth))
        size = sum(piece.size for branch in branches for piece in branch)
        if size > _MOST_SIZE:
            raise PatternError("its repeats make it too big")
        return _Piece("|".join("".join(piece.text for piece in branch) for branch in branches), max(1, size))

    def _repeat(self) -> _Piece | None:
        """Read a repeat such as `*` or `{2,5}`, or return None if none comes next."""
        if run := _SIMPLE_REPEATS.match(self.pattern, self.position):
            self.position = run.end()
            # grep repeats a repeat. One sign says the same, without the backtracking.
            signs = set(run[0])
            return _Piece(signs.pop() if len(signs) == 1 else "*")
        interval = _INTERVAL.match(self.pattern, self.position)
        if interval is None:
            return None  # then a brace is an ordinary character
        low, comma, high = interval.groups()
        if len(low) > 5 or len(high) > 5 or max(int(low or 0), int(high or 0)) > _MOST_REPEATS:
            raise PatternError("a count in braces is too large")
        if not (low or comma) or (high and int(high) < int(low or 0)):
            raise PatternError("its braces hold no valid count")
        self.position = interval.end()
        least = int(low or 0)
        most = int(high) if high else ""
        return _Piece(f"{{{least}{comma}{most}}}", max(1, least))

    def _atom(self, depth: int) -> _Piece:
        """Read one character, escape, bracket expression or group."""
        char = self._take()
        if char == "(":
            self.groups += 1
            number, inner = self.groups, self.alternatives(depth + 1)
            if self._take() != ")":
                raise PatternError("a parenthesis is not closed")
            self.closed.add(number)
            return _Piece(f"({inner.text})", inner.size)
        if char == "[":
            return _Piece(self._bracket())
        if char == "\\":
            return _Piece(self._escape(self._take()))
        return _Piece(char if char in ".^$" else _literal(char))

    def _escape(self, char: str) -> str:
        if not char:
            raise PatternError("it ends in a backslash")
        if char in "123456789":
            if int(char) not in self.closed:
                raise PatternError("it refers back to a group that is not there")
            return rf"\g<{char}>"
        return _ANCHORS.get(char) or _SETS.get(char) or _literal(char)

    def _bracket(self) -> str:
        """Read the rest of a bracket expression, after its `[`."""
        negated = self._peek() == "^"
        if negated:
            self._take()
        start, parts = self.position, []
        while (
            self._peek() != "]" or self.position == start
        ):  # a `]` that comes first is an ordinary character
            is_class, member = self._member()
            if self._at_range_dash():
                self._take()
                ends_in_class, end = self._member()
                if is_class or ends_in_class or end.upper() < member.upper() or self._at_range_dash():
                    raise PatternError("a range in brackets is not valid")
                if member > end:  # such as a-Z, which is in order once case is ignored
                    member, end = member.upper(), end.upper()
                parts.append(f"{_literal(member)}-{_literal(end)}")
            else:
                parts.append(member if is_class else _literal(member))
        members = "".join(dict.fromkeys(parts))
        if re.fullmatch(r":+[^\[\]:-][^\[\]-]*:", self.pattern[start : self.position]):
            raise PatternError("a character class needs double brackets")
        self._take()
        if negated:
            return rf"[^{members}\n]"
        # Only a class or a range from a control character can hold a line end.
        return rf"(?:(?!\n)[{members}])" if re.search(r"space|cntrl|\\U0000000", members) else f"[{members}]"

    def _at_range_dash(self) -> bool:
        return self._peek() == "-" and self._peek(2) != "-]"

    def _member(self) -> tuple[bool, str]:
        """Read one class or one character inside brackets, and return whether it is a class, and its text.

        A backslash is an ordinary character here.
        """
        if self._peek(2) not in ("[:", "[.", "[="):
            if not self._peek():
                raise PatternError("a bracket is not closed")
            return False, self._take()
        kind = self.pattern[self.position + 1]
        end = self.pattern.find(f"{kind}]", self.position + 2)
        if end < 0:
            raise PatternError("a bracket is not closed")
        name, self.position = self.pattern[self.position + 2 : end], end + 2
        if kind == ":" and name in _CLASSES:
            return True, _CLASSES[name]
        if kind != ":" and len(name) == 1:
            return (True, _literal(name)) if kind == "=" else (False, name)
        raise PatternError("it names a character class that does not exist")


def _literal(char: str) -> str:
    """Write a character so that `regex` gives it no special meaning."""
    return char if char.isalnum() else f"\\U{ord(char[0]):08x}"


TIMEOUT = 2.0  # for one pattern on one file, and as much again for each megabyte


class Patterns:
    """The compiled patterns of one file, by line number, and the problems with them.

    With no path, it is empty.
    """

    def __init__(self, path: str | None) -> None:
        self.path = path or ""
        self.problems: list[Problem] = []
        self.complete = True  # false once a pattern has timed out, and so has not been applied everywhere
        try:
            data = read_file(path) if path else b""
        except OSError as failure:
            raise self._invalid(
                f"cannot be read: {reason(failure)}", "Create it, or fix `patterns_file`."
            ) from failure
        if cause := encoding_fault(data):
            raise self._invalid(f"cannot be read: {cause}", ENCODING_REMEDY)
        text = decode(data)
        self.digest = hashlib.sha256(text.encode()).hexdigest()
        self._compiled = {}
        for number, line in enumerate(text.split("\n"), 1):
            if line.strip() and not line.lstrip().startswith("#"):
                try:
                    self._compiled[number] = compile_grep(line)
                except PatternError as fault:
                    raise self._invalid(
                        f"has a bad pattern on line {number}: {fault}", "Fix it for `grep -E`."
                    ) from None
                if doubt := _doubt_about(line):
                    cause, remedy = doubt
                    message = f"Line {number} of {tilde(self.path)} {cause}."
                    self.problems.append(warning("pattern-doubtful", f"{path}:{number}", message, remedy))
        if path and is_tracked(path):
            message = f"git tracks {tilde(path)}, so the private patterns go wherever that repository does."
            folder, name = os.path.split(path)
            untrack = Shell(f"git -C {quote(tilde(folder))} rm --cached -- {quote(name)}")
            self.problems.append(warning("patterns-tracked", path, message, Remedy("Untrack it", untrack)))

    def _invalid(self, fault: str, remedy: str) -> InputError:
        return InputError(
            "patterns-invalid", self.path, f"The patterns file {tilde(self.path)} {fault}.", remedy
        )

    def search(self, text: str, where: str) -> Iterator[tuple[int, int]]:
        """Yield the pattern's line number and the match's offset, once for each pattern and matching line.

        `where` names the text in the message about a timeout.
        """
        if not text:
            return
        end = len(text.removesuffix("\n"))
        for number, pattern in list(self._compiled.items()):  # a copy, as `_give_up` removes from it
            try:
                reported_up_to = -1
                for match in pattern.finditer(text, 0, end, timeout=TIMEOUT * (1 + len(text) / 1e6)):
                    if match.start() > reported_up_to:
                        yield number, match.start()
                        line_end = text.find("\n", match.start())
                        reported_up_to = len(text) if line_end < 0 else line_end
            except (TimeoutError, MemoryError):
                self._give_up(number, where)

    def _give_up(self, number: int, where: str) -> None:
        """Stop using a pattern that has timed out, and report it."""
        del self._compiled[number]
        self.complete = False
        message = f"The pattern on line {number} of {tilde(self.path)} timed out on {where}."
        remedy = "Make it simpler: a repeat inside a repeat is the usual cause."
        self.problems.append(error("pattern-timeout", f"{self.path}:{number}", message, remedy))

    def spans(self, text: str) -> list[tuple[int, int]]:
        """Return the start and the end of each match in a short text. After a timeout, that is all of it."""
        try:
            patterns = self._compiled.values()
            return [match.span() for pattern in patterns for match in pattern.finditer(text, timeout=TIMEOUT)]
        except TimeoutError:
            return [(0, len(text))]


def _doubt_about(line: str) -> tuple[str, str] | None:
    """Return why a valid pattern may not match what its author meant, and the remedy."""
    if line.startswith("<<<<<<< "):
        return "starts a merge conflict", "Keep the patterns that you want, and remove the markers."
    if has_stray_space(line.replace("\\ ", "_")):
        return (
            "starts or ends with a space or an invisible character, which a match must have too",
            "Remove it. If you mean a space, write it as [ ].",
        )
    if re.search(r"(?<!\\)\\d", line):
        return "has an escape that grep -E reads as a letter", "For a digit, use brackets."
    return None
