"""Reads the frontmatter of a SKILL.md, even if it is not valid YAML, and sums up what a pass needs of it.

A pass in which no file has changed never imports this module, nor the frontmatter reader.
"""

import os
import re
from contextlib import suppress
from typing import NamedTuple

from skilld.base.files import read_file, write_file
from skilld.base.git.conflicts import conflict_line
from skilld.base.paths import real_path, within
from skilld.base.problems import SkilldError
from skilld.base.text import decode, encoding_fault, one_line
from skilld.skills import (
    MOST_SKILL_FILE_BYTES,
    SKILL_FILE,
    Field,
    Flaw,
    Frontmatter,
    OverLimitError,
    Shape,
    is_plain,
)

__all__ = ["Field", "Frontmatter", "OverLimitError", "Shape", "read_frontmatter"]

MOST_CHARACTERS = 64 * 1024

_OPENING = re.compile(r"\s*---[ \t]*(?:\n|\Z)")
_CLOSING = re.compile(r"^(?:---|\.\.\.)[ \t]*$", re.MULTILINE)
_KEY = re.compile(r"""["']?([A-Za-z][\w-]*)["']?[ \t]*:(.*)""")
_BLOCK_SCALAR_START = re.compile(r"[|>][+-]?\d?[+-]?")
_SIMPLE_LINE = re.compile(r"([A-Za-z][A-Za-z0-9_-]{0,99}): +([A-Za-z0-9][^:#]*)")


def read_frontmatter(data: bytes) -> Frontmatter:
    """Return the frontmatter in the content of a SKILL.md. Raise OverLimitError if it is too large."""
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
        whole_lines = block.rpartition("\n")[0]  # the last line may be cut short
        return Frontmatter(Shape.UNCLOSED, _read_lines(whole_lines.partition("\n\n")[0], first_line))
    if fields := _read_simple(block, first_line):
        return Frontmatter(Shape.VALID, fields)
    from skilld.skills.yamlfields import read_yaml  # PyYAML is slow to import

    front = read_yaml(block, first_line)
    return front._replace(fields=_read_lines(block, first_line)) if front.shape is Shape.LOOSE else front


def body_of(text: str) -> str:
    """Return what follows the frontmatter in the text of a SKILL.md."""
    opening = _OPENING.match(text)
    closing = opening and _CLOSING.search(text, opening.end())
    return text[closing.end() :] if closing else text


def with_name(data: bytes, name: str) -> bytes:
    """Return the content of a SKILL.md with this name, and every other byte as it is.

    One that has no name stays so, as it is called by its folder.
    """
    with suppress(OverLimitError):
        front = read_frontmatter(data)
        if not (old := front.text("name").strip()):
            return data
        line_start = len(b"".join(data.splitlines(keepends=True)[: front.fields["name"].line - 1]))
        value_start = data.find(b":", data.find(b"name", line_start)) + 1
        renamed = data[:value_start] + data[value_start:].replace(
            old.encode(errors="replace"), name.encode(), 1
        )
        if read_frontmatter(renamed).text("name").strip() == name:
            return renamed
    message = f"The name in its {SKILL_FILE} cannot be changed to {name}."
    raise SkilldError("bad-frontmatter", name, message, "Save it as UTF-8, with a plain line `name: ...`.")


def give_name(draft: str, name: str) -> None:
    """Write the name into the SKILL.md of a scratch folder, unless that is a link which leads out of it."""
    if within(file := real_path(f"{draft}/{SKILL_FILE}"), real_path(draft)) and os.path.isfile(file):
        write_file(file, with_name(read_file(file), name), durable=False)


def _read_simple(block: str, first_line: int) -> dict[str, Field] | None:
    """Return the fields if every line is a simple `key: words`, and otherwise None.

    Most frontmatter is like that. Such lines can mean only one thing, so they need no YAML parser.
    """
    fields = {}
    for number, line in enumerate(block.split("\n")[:-1], first_line):
        if not (line.isprintable() and (match := _SIMPLE_LINE.fullmatch(line))) or match[1] in fields:
            return None
        fields[match[1]] = Field(match[2].rstrip(), number, bare=True)
    return fields


def _read_lines(block: str, first_line: int) -> dict[str, Field]:
    """Return the fields of frontmatter that is not valid YAML.

    A field is a `key: value` line that is indented no further than the first line, together with the lines
    that follow it. If a key is repeated, the first one counts.
    """
    entries: dict[str, tuple[int, list[str]]] = {}
    parts: list[str] = []
    lines = block.split("\n")
    margin = len(lines[0]) - len(lines[0].lstrip())
    for number, line in enumerate(lines, first_line):
        unindented = line if line[:margin].strip() else line[margin:]
        if key := _KEY.match(unindented):
            parts = [key[2].strip()]
            entries.setdefault(key[1], (number, parts))
        elif line.strip() and not line.startswith("#"):
            parts.append(line.strip())
    return {key: Field(_join_lines(key, parts), number) for key, (number, parts) in entries.items()}


def _join_lines(key: str, parts: list[str]) -> str:
    """Join the lines of one value roughly as YAML would, and remove the quotes around it."""
    first, *rest = parts
    if _BLOCK_SCALAR_START.fullmatch(first):
        separator = "\n" if first.startswith("|") else " "
        return separator.join(rest)
    # A name is one line, and may be followed by a comment.
    text = first.partition(" #")[0].strip() if key == "name" and first else " ".join(parts).strip()
    is_quoted = len(text) > 1 and text[0] == text[-1] and text[0] in "\"'"
    return text[1:-1] if is_quoted else text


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
