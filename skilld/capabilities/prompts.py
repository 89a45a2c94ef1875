"""Splits a file that an agent loads, such as a SKILL.md, into its frontmatter and its body."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from skilld.catalog.frontmatter import Field, OverLimitError, Shape, read_frontmatter

_FENCE = re.compile(r"^[ \t]*---[ \t]*$", re.MULTILINE)


class Prompt(NamedTuple):
    fields: Mapping[str, Field]
    head: str  # the frontmatter as it is written, from the file's first line
    body: str
    body_line: int = 1  # the line on which the body starts

    def written(self, key: str) -> str:
        """Return the lines of one field, with its key."""
        first = self.fields[key].line
        next_line = min((each.line for each in self.fields.values() if each.line > first), default=None)
        return "\n".join(self.head.split("\n")[first - 1 : next_line and next_line - 1])


def read_prompt(text: str) -> Prompt:
    """Return the parts of the text. If it has no whole frontmatter, all of it is the body."""
    try:
        front = read_frontmatter(text.encode(errors="replace"))
    except OverLimitError:  # such a skill is never linked
        return Prompt({}, head="", body=text)
    if front.shape not in (Shape.VALID, Shape.LOOSE):
        return Prompt({}, head="", body=text)
    closing = _FENCE.search(text, text.index("---") + 3)
    if closing is None:  # it ends with `...`, which not every agent takes for the end
        return Prompt(front.fields, head=text, body=text)
    head = text[: closing.start()]
    return Prompt(front.fields, head=head, body=text[closing.start() :], body_line=head.count("\n") + 1)
