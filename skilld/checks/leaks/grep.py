"""Translates a `grep -E -i` pattern for the `regex` module, so that it matches the same lines.

No Python engine takes grep's dialect as it is, and the differences fail silently. No message here may
repeat any part of a pattern.
"""

import re
from typing import NamedTuple

import regex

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
