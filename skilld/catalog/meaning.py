"""What a SKILL.md means for its skill. A pass in which no file has changed never imports this."""

import os
import re

from skilld.catalog import CONFLICT_FLAW, is_plain
from skilld.catalog.frontmatter import OverLimitError, Shape, read_frontmatter
from skilld.catalog.readings import Reading
from skilld.git.conflicts import conflict_line
from skilld.text import decode, one_line

_MOST_DESCRIPTION = 8192
_FLAWS = {
    Shape.VALID: "it has no description",
    Shape.EMPTY: "the file is empty",
    Shape.MISSING: "it has no frontmatter",
    Shape.UNCLOSED: "its frontmatter has no closing ---",
    Shape.LOOSE: "its frontmatter is not valid YAML (line {}: {})",
}


def interpret(data: bytes, folder: str, last: Reading | None) -> tuple[str, str, str, str, str]:
    """The name, link name, description, flaws and refusal."""
    own = os.path.basename(folder)
    try:
        front = read_frontmatter(data)
    except OverLimitError as limit:
        return own, own, "", "", str(limit)
    name, description = one_line(front.text("name"))[:256] or own, front.text("description")
    link = name if is_plain(name) else own
    sound = front.shape is Shape.VALID and description
    flaws = [] if sound else [_FLAWS[front.shape].format(front.line, one_line(front.fault))]
    if line := conflict_line(decode(data), is_markdown=True):
        flaws = [f"{CONFLICT_FLAW} at line {line}"]
    if front.shape in (Shape.EMPTY, Shape.UNCLOSED) and not front.text("name") and last and not last.refusal:
        name, link, description = last.name, last.link, last.description  # a save may be under way
    elif name != link:
        flaws.append("its name is not a plain file name, so its links take the folder's name")
    if not own.isascii() and re.search("[\udc80-\udcff]", own):
        flaws.append("its folder's name is not UTF-8")
    return name, link, description[:_MOST_DESCRIPTION], "\n".join(flaws), ""
