"""Predicts whether Claude can parse a frontmatter. If it cannot, it goes on without any of the fields.

The rules were found by running Claude. It repairs some faults, and is stricter than PyYAML about one.
"""

import json
import re

from skilld.catalog.frontmatter import Frontmatter, OverLimitError, Shape, read_frontmatter

_BLOCK = re.compile(r".*?\n(?:---|\.\.\.)[ \t]*$", re.DOTALL | re.MULTILINE)
_FIELD = re.compile(r"([A-Za-z_-]+):\s+(.+)")
_NEEDS_QUOTES = re.compile(r"[{}\[\]*&#!|>%@`]|: ")


def line_that_claude_rejects(front: Frontmatter, text: str) -> int | None:
    """Return the number of the line at which Claude gives up on the frontmatter, or None if it parses it."""
    if front.shape is Shape.LOOSE:
        try:
            front = read_frontmatter("\n".join(map(_repaired, _lines(text))).encode(errors="replace"))
        except OverLimitError:
            return None
        if front.shape is Shape.LOOSE:
            return front.line
    return unindented_line_in_quotes(front, text)


def _lines(text: str) -> list[str]:
    """Return the frontmatter's lines, with the two that enclose it."""
    block = _BLOCK.match(text)
    return block[0].split("\n") if block else []


def _repaired(line: str) -> str:
    """Return the line as Claude's second attempt reads it: with spaces for tabs, and a risky value quoted."""
    if not (field := _FIELD.fullmatch(line)):
        return re.sub(r"^\t+", lambda tabs: "  " * len(tabs[0]), line)
    key, value = field.groups()
    is_quoted = value[0] == value[-1] and value[0] in "\"'"
    if is_quoted or not _NEEDS_QUOTES.search(value):
        return line
    return f"{key}: {json.dumps(value, ensure_ascii=False)}"


def unindented_line_in_quotes(front: Frontmatter, text: str) -> int | None:
    """Return the first line that continues a quoted value without being indented."""
    starts = {field.line for field in front.fields.values()}
    in_quotes = False
    for number, line in enumerate(_lines(text)[:-1], 1):
        if number in starts:
            in_quotes = line.partition(":")[2].lstrip().startswith(('"', "'"))
        elif in_quotes and line[:1].strip() not in ("", "#"):
            return number
    return None
