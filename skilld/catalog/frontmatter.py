"""Reads the frontmatter of a SKILL.md, however it was saved."""

import re
from collections.abc import Mapping
from enum import StrEnum
from typing import NamedTuple

from skilld.text import decode

MOST_CHARACTERS = 64 * 1024

_OPENING = re.compile(r"\s*---[ \t]*(?:\n|\Z)")
_CLOSING = re.compile(r"^(?:---|\.\.\.)[ \t]*$", re.MULTILINE)
_KEY = re.compile(r"""["']?([A-Za-z][\w-]*)["']?[ \t]*:(.*)""")
_BLOCK = re.compile(r"[|>][+-]?\d?[+-]?")
_SIMPLE = re.compile(r"([A-Za-z][A-Za-z0-9_-]{0,99}): +([A-Za-z0-9][^:#]*)")


class Shape(StrEnum):
    VALID = "valid"
    EMPTY = "empty"
    MISSING = "missing"
    UNCLOSED = "unclosed"
    LOOSE = "loose"  # not YAML, and so read line by line


class Field(NamedTuple):
    text: str | None  # None for a list or a mapping
    line: int
    cut: bool = False  # a YAML reader stops at a `#` in it
    bare: bool = False  # without quotes, so that a YAML reader may take it for a number
    repeated: bool = False


class Frontmatter(NamedTuple):
    shape: Shape
    fields: Mapping[str, Field] = {}
    fault: str = ""  # why it is loose
    line: int = 1  # and where

    def text(self, key: str) -> str:
        field = self.fields.get(key)
        return (field.text or "").strip() if field else ""


class OverLimitError(Exception):
    pass


def read_frontmatter(data: bytes) -> Frontmatter:
    text = decode(data)
    opening = _OPENING.match(text)
    if opening is None:
        return Frontmatter(Shape.EMPTY if text.strip(" \t\n\0") in ("", "-", "--") else Shape.MISSING)
    first_line = text.count("\n", 0, opening.end()) + 1
    closing = _CLOSING.search(text, opening.end())
    block = text[opening.end() : closing.start() if closing else None]
    if len(block) > MOST_CHARACTERS:
        raise OverLimitError(f"its frontmatter is longer than {MOST_CHARACTERS:,} characters")
    if closing is None:
        whole_lines = block.rpartition("\n")[0]  # the last may be cut short
        return Frontmatter(Shape.UNCLOSED, _read_lines(whole_lines.partition("\n\n")[0], first_line))
    if fields := _read_simple(block, first_line):
        return Frontmatter(Shape.VALID, fields)
    from skilld.catalog.yamlfields import read_yaml

    front = read_yaml(block, first_line)
    return front._replace(fields=_read_lines(block, first_line)) if front.shape is Shape.LOOSE else front


def _read_simple(block: str, first_line: int) -> dict[str, Field] | None:
    """Most frontmatter is `key: words` lines, which can mean only one thing, and need no parser."""
    fields = {}
    for number, line in enumerate(block.split("\n")[:-1], first_line):
        if not (line.isprintable() and (match := _SIMPLE.fullmatch(line))) or match[1] in fields:
            return None
        fields[match[1]] = Field(match[2].rstrip(), number, bare=True)
    return fields


def _read_lines(block: str, first_line: int) -> dict[str, Field]:
    """Each `key: value` at the margin, with the lines that follow it."""
    entries: dict[str, tuple[int, list[str]]] = {}
    parts: list[str] = []
    lines = block.split("\n")
    margin = len(lines[0]) - len(lines[0].lstrip())
    for number, line in enumerate(lines, first_line):
        if key := _KEY.match(line if line[:margin].strip() else line[margin:]):
            parts = [key[2].strip()]
            entries.setdefault(key[1], (number, parts))
        elif line.strip() and not line.startswith("#"):
            parts.append(line.strip())
    return {key: Field(_join(key, parts), number) for key, (number, parts) in entries.items()}


def _join(key: str, parts: list[str]) -> str:
    if _BLOCK.fullmatch(parts[0]):
        return ("\n" if parts[0][0] == "|" else " ").join(parts[1:])
    text = parts[0].partition(" #")[0].strip() if key == "name" and parts[0] else " ".join(parts).strip()
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] and text[0] in "\"'" else text
