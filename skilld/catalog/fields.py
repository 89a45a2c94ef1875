"""The types that describe the frontmatter of a SKILL.md after it has been read."""

from collections.abc import Mapping
from enum import StrEnum
from typing import NamedTuple


class Shape(StrEnum):
    """Whether a file has frontmatter, and how well it is formed."""

    VALID = "valid"
    EMPTY = "empty"  # the whole file is empty, or it ends within the opening `---`
    MISSING = "missing"  # the file does not start with `---`
    UNCLOSED = "unclosed"  # there is no closing `---`
    LOOSE = "loose"  # it is not valid YAML, so it was read line by line


class Field(NamedTuple):
    """The value of one key at the top level of the frontmatter."""

    text: str | None  # None for a list or a mapping
    line: int
    cut: bool = False  # it has a `#`, at which a YAML reader would cut it short
    bare: bool = False  # it has no quotes, so a YAML reader may take it for a number
    repeated: bool = False  # its key is there more than once
    inner: tuple[
        str | None, ...
    ] = ()  # a list's items, or a mapping's keys and values in turn, as for `text`


class Frontmatter(NamedTuple):
    shape: Shape
    fields: Mapping[str, Field] = {}
    fault: str = ""  # why it is not valid YAML, if its shape is LOOSE
    line: int = 1  # the line of that fault

    def text(self, key: str) -> str:
        """Return the text of a field, or an empty string if the field is missing or is not text."""
        field = self.fields.get(key)
        return (field.text or "").strip() if field else ""

    def inner_text(self, key: str, inner_key: str) -> str:
        """Return the text under a key of a field that is a mapping, or an empty string if there is none."""
        inner = self.fields[key].inner if key in self.fields else ()
        return dict(zip(inner[::2], inner[1::2], strict=False)).get(inner_key) or ""


class OverLimitError(Exception):
    """The frontmatter is too long or too deeply nested to be read safely."""
