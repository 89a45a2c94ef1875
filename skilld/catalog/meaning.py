"""Works out a skill's name, link name, description and warnings from the content of its SKILL.md.

A pass in which no file has changed never imports this module, nor the frontmatter reader.
"""

import os
import re
from typing import NamedTuple

from skilld.catalog import MOST_SKILL_FILE_BYTES, Flaw, is_plain
from skilld.catalog.frontmatter import Frontmatter, OverLimitError, Shape, read_frontmatter
from skilld.git.conflicts import conflict_line
from skilld.text import decode, encoding_fault, one_line

_MOST_NAME_CHARACTERS = 256
_MOST_DESCRIPTION_CHARACTERS = 8192
_SHAPE_WARNINGS = {
    Shape.EMPTY: "the file is empty",
    Shape.MISSING: "it has no frontmatter",
    Shape.UNCLOSED: "its frontmatter has no closing ---",
}


class SkillSummary(NamedTuple):
    """What a pass needs to know from one SKILL.md."""

    name: str
    link: str  # the name of its links
    description: str
    warnings: tuple[str, ...] = ()
    refusal: str = ""  # why the skill cannot be linked, if it cannot
    flaw: str = ""


def summarize(data: bytes, folder: str, previous: SkillSummary | None) -> SkillSummary:
    """Return the summary of the SKILL.md in `folder`, whose content is `data`.

    A file that is empty or cut short may be in the middle of a save, so it keeps the name, link name and
    description of `previous`.
    """
    folder_name = os.path.basename(folder)
    try:
        front = read_frontmatter(data)
    except OverLimitError as limit:
        return SkillSummary(name=folder_name, link=folder_name, description="", refusal=str(limit))
    name = one_line(front.text("name"))[:_MOST_NAME_CHARACTERS] or folder_name
    link = name if is_plain(name) else folder_name
    description = front.text("description")[:_MOST_DESCRIPTION_CHARACTERS]
    flaw, content_warning = _content_warning(data, front)
    warnings = [content_warning] if content_warning else []
    if previous and front.shape in (Shape.EMPTY, Shape.UNCLOSED) and not front.text("name"):
        name, link, description = previous.name, previous.link, previous.description
    elif name != link:
        warnings.append("its name is not a plain file name, so its links take the folder's name")
    # Python puts these code points in a file name for bytes that are not UTF-8.
    if not folder_name.isascii() and re.search("[\udc80-\udcff]", folder_name):
        warnings.append("its folder's name is not UTF-8")
    return SkillSummary(name=name, link=link, description=description, warnings=tuple(warnings), flaw=flaw)


def _content_warning(data: bytes, front: Frontmatter) -> tuple[str, str]:
    """Return the most important thing that is wrong with the file, after its `Flaw`. Both may be empty."""
    if line := conflict_line(decode(data), is_markdown=True):
        return Flaw.CONFLICT, f"it has a merge conflict at line {line}"
    # A file that was read only in part may end in the middle of a character.
    if len(data) < MOST_SKILL_FILE_BYTES and (fault := encoding_fault(data)):
        return Flaw.ENCODING, fault
    if front.shape is Shape.LOOSE:
        return "", f"its frontmatter is not valid YAML (line {front.line}: {one_line(front.fault)})"
    if front.shape is Shape.VALID and not front.text("description"):
        return "", "it has no description"
    return "", _SHAPE_WARNINGS.get(front.shape, "")
