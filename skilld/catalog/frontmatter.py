"""Reads the frontmatter of a SKILL.md, however it was saved."""

import re
from collections.abc import Iterable, Mapping
from enum import StrEnum
from typing import NamedTuple

import yaml

from skilld.text import decode

MOST_CHARACTERS = 64 * 1024
MOST_NESTING = 32
_TOO_DEEP = f"its frontmatter is nested more than {MOST_NESTING} levels deep"

_OPENING = re.compile(r"\s*---[ \t]*(?:\n|\Z)")
_CLOSING = re.compile(r"^(?:---|\.\.\.)[ \t]*$", re.MULTILINE)
_KEY = re.compile(r"""["']?([A-Za-z][\w-]*)["']?[ \t]*:(.*)""")
_BLOCK = re.compile(r"[|>][+-]?\d?[+-]?")
# In `fix issue #12` YAML sees a comment, and its author does not.
_HASH_IN_TEXT = re.compile(r"[ \t]+#[^\s#].*")
_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)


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
    try:
        return Frontmatter(Shape.VALID, _read_yaml(block, first_line))
    except (yaml.YAMLError, ValueError, OverflowError) as failure:
        mark = getattr(failure, "problem_mark", None)
        fault = getattr(failure, "problem", None) or getattr(failure, "reason", None) or str(failure)
        if "nesting" in fault:  # newer builds of libyaml stop by themselves, before any event
            raise OverLimitError(_TOO_DEEP) from failure
        line = first_line + min(mark.line if mark else 0, max(0, block.count("\n") - 1))
        return Frontmatter(Shape.LOOSE, _read_lines(block, first_line), fault, line)


def _read_yaml(block: str, first_line: int) -> dict[str, Field]:
    """Works on the parser's events, so `no` and `1.10` stay text and aliases cannot multiply."""
    nodes = list(_top_nodes(yaml.parse(block, _LOADER)))
    fields = {}
    for key, value in zip(nodes[::2], nodes[1::2], strict=False):
        if isinstance(key, yaml.ScalarEvent) and key.start_mark:
            repeated = key.value in fields
            fields[key.value] = _field(
                value, "" if key.value == "name" else block, first_line + key.start_mark.line
            )
            if repeated:
                fields[key.value] = fields[key.value]._replace(repeated=True)
    return fields


def _top_nodes(events: Iterable[yaml.Event]) -> Iterable[yaml.Event]:
    """The keys and values of the outer mapping, in turn. A collection is given by its first event."""
    depth = 0
    anchors: dict[str | None, yaml.Event] = {}
    for event in events:
        if isinstance(event, yaml.CollectionEndEvent):
            depth -= 1
        elif isinstance(event, yaml.NodeEvent):
            if isinstance(event, yaml.ScalarEvent):
                anchors[event.anchor] = event
            if depth == 0 and not isinstance(event, yaml.MappingStartEvent):
                raise ValueError("it is not a list of `key: value` lines")
            if depth == 1:
                yield anchors.get(event.anchor, event) if isinstance(event, yaml.AliasEvent) else event
            depth += isinstance(event, yaml.CollectionStartEvent)
            if depth > MOST_NESTING:
                raise OverLimitError(_TOO_DEEP)


def _field(value: yaml.Event, block: str, line: int) -> Field:
    if not isinstance(value, yaml.ScalarEvent):
        return Field(None, line)
    if not value.style and value.end_mark and (rest := _HASH_IN_TEXT.match(block, value.end_mark.index)):
        return Field(value.value + rest[0], line, cut=True)
    return Field("" if value.value == "~" and not value.style else value.value, line, bare=not value.style)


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
