"""Finds the traits of one SKILL.md: what makes some agent refuse it or read it wrongly.

The rules were found by running Claude. It repairs some faults, and is stricter than PyYAML about one.
"""

import codecs
import functools
import json
import os
import re
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from skilld.agents.quirks import Trait
from skilld.base.files import read_file
from skilld.base.paths import tilde
from skilld.base.problems import Remedy
from skilld.base.requests import Install
from skilld.base.text import decode, wide_encoding
from skilld.skills import SKILL_FILE, Source
from skilld.skills.frontmatter import Frontmatter, OverLimitError, Shape, read_frontmatter
from skilld.skills.manual import is_manual_in_codex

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


LEGAL_NAME = r"[a-z0-9]+(?:-[a-z0-9]+)*"
MOST_NAME = 64
MOST_DESCRIPTION = 1024
_HUGE_FILE_BYTES = 256_000
_MOST_BYTES = 4 << 20
_NOT_TEXT = r"[-+]?\d+(?:\.\d+)?|true|false"
_QUOTE_IT = "Put the whole value in double quotes."

# For each trait that an agent may refuse: what is wrong, and how to fix it.
CAUSE_AND_REMEDY = {
    Trait.LOWER_CASE_FILE: ("its file is not called exactly SKILL.md", "Rename it to SKILL.md."),
    Trait.SYMLINKED_FILE: ("its SKILL.md is a symlink", "Put the real file there, or link the whole folder."),
    Trait.HARD_LINKED_FILE: ("its SKILL.md is hard-linked", "Replace it with a copy."),
    Trait.HUGE_FILE: (
        f"it is larger than {_HUGE_FILE_BYTES:,} bytes",
        "Move the detail into files beside it.",
    ),
    Trait.UTF16: ("it is saved as UTF-16", "Save it as UTF-8."),
    Trait.NOT_UTF8: ("it is not valid UTF-8", "Save it as UTF-8."),
    Trait.BYTE_ORDER_MARK: ("it starts with a byte-order mark", "Save it as UTF-8 without a BOM."),
    Trait.NO_FRONTMATTER: (
        "it does not start with frontmatter",
        "Make --- the very first line, then give name and description, then --- again.",
    ),
    Trait.UNQUOTED_COLON: ("its description has a `: ` outside quotes", _QUOTE_IT),
    Trait.UNCLOSED_BRACKET: ("its description starts with a bracket and is no list", _QUOTE_IT),
    Trait.SYMBOL_FIRST: ("its description starts with a character that YAML reserves", _QUOTE_IT),
    Trait.STRAY_QUOTE: ("its description has text after its closing quote", 'Write inner quotes as \\".'),
    Trait.LOOSE_VALUE: ("a value has a `: ` or a bracket outside quotes", _QUOTE_IT),
    Trait.REPEATED_KEY: ("its frontmatter has a key twice", "Remove one."),
    Trait.NUMBER_FOR_TEXT: ("YAML reads its name or description as a number or a truth value", _QUOTE_IT),
    Trait.LIST_DESCRIPTION: ("YAML reads its description as a list or a table", _QUOTE_IT),
    Trait.LIST_HINT: ("YAML reads its argument-hint as a list", _QUOTE_IT),
    Trait.UNINDENTED_LINE: (
        "a quoted value goes on in a line that is not indented",
        "Indent that line.",
    ),
    Trait.BAD_YAML: (
        "its frontmatter is not valid YAML",
        "Fix that line: indent with spaces, and quote the value.",
    ),
    Trait.DROPPED_FIELDS: (
        "Claude cannot parse its frontmatter, so it offers the bare body and drops every field, "
        "`disable-model-invocation` too",
        "Indent each line that continues a value, and quote the value.",
    ),
    Trait.NO_NAME: ("it has no name", "Add `name:` with the folder's name."),
    Trait.NO_DESCRIPTION: (
        "it has no description",
        "Add `description:` with what it does and when to use it.",
    ),
    Trait.LONG_DESCRIPTION: (
        f"its description is longer than {MOST_DESCRIPTION:,} characters",
        "Shorten it, and move the detail into the body.",
    ),
    Trait.SPACE_IN_NAME: ("its name has a space", "Use hyphens instead."),
    Trait.NON_ASCII_NAME: ("its name is not ASCII", "Use a to z, digits and hyphens."),
    Trait.SYMBOL_IN_NAME: ("its name has a symbol", "Use a to z, digits and hyphens."),
    Trait.LONG_NAME: (f"its name is longer than {MOST_NAME} characters", "Shorten it."),
    Trait.IN_LINKED_FOLDER: (
        "its link is in a skills folder that is itself a symlink",
        "Make that a real folder. skilld fills it again.",
    ),
    Trait.NAME_FORMAT: (
        "its name is not made of lower-case letters, digits and single inner hyphens",
        "Rename it.",
    ),
    Trait.IN_CATEGORY: (
        "it lives in a category folder inside a folder that agents read",
        "Move it to the top of that folder, or move the root to a folder that no agent reads.",
    ),
}


class Examined(NamedTuple):
    """A SKILL.md that has been read, with its traits."""

    traits: Mapping[Trait, int]  # each with the number of its line
    front: Frontmatter
    text: str


def examine(folder: str) -> Examined:
    """Read the SKILL.md in this folder, and find its traits.

    A file that has gone or cannot be read has no traits, as the pass reports it.
    """
    file = f"{folder}/{SKILL_FILE}"
    try:
        status, data = os.stat(file), read_file(file, _MOST_BYTES)
        front = read_frontmatter(data)
    except (OSError, OverLimitError):
        return Examined({}, Frontmatter(Shape.EMPTY), "")
    text = decode(data)
    on_disk = {
        Trait.SYMLINKED_FILE: os.path.islink(file),
        Trait.HARD_LINKED_FILE: status.st_nlink > 1,
        Trait.HUGE_FILE: status.st_size > _HUGE_FILE_BYTES,
        Trait.MANUAL_IN_CODEX: is_manual_in_codex(folder),
    }
    traits = {trait: 1 for trait, present in on_disk.items() if present}
    traits.update(_encoding_traits(data))
    if front.shape not in (Shape.VALID, Shape.LOOSE) or not text.startswith("---"):
        traits[Trait.NO_FRONTMATTER] = 1
    else:
        traits.update((*_syntax_traits(front, text), *_value_traits(front), *_invocation_traits(front)))
        if line := line_that_claude_rejects(front, text):
            traits[Trait.DROPPED_FIELDS] = line
    return Examined(traits, front, text)


def examining_once() -> Callable[[str], Examined]:
    """Return `examine` for many agents: it reads each file only once, and does not keep its text."""
    return functools.cache(lambda folder: examine(folder)._replace(text=""))


def _encoding_traits(data: bytes) -> Iterator[tuple[Trait, int]]:
    if wide_encoding(data):
        yield Trait.UTF16, 1
        return
    if data.startswith(codecs.BOM_UTF8):
        yield Trait.BYTE_ORDER_MARK, 1
    try:
        codecs.getincrementaldecoder("utf-8")().decode(data, final=len(data) < _MOST_BYTES)
    except UnicodeDecodeError as failure:
        yield Trait.NOT_UTF8, data.count(b"\n", 0, failure.start) + 1


def _syntax_traits(front: Frontmatter, text: str) -> Iterator[tuple[Trait, int]]:
    """Yield the faults in the frontmatter's YAML.

    Several agents repair some faults, and each repairs different ones, so the kind of fault matters.
    """
    for key, field in front.fields.items():
        if field.repeated:
            yield Trait.REPEATED_KEY, field.line
        if key in ("name", "description") and field.bare and re.fullmatch(_NOT_TEXT, field.text or ""):
            yield Trait.NUMBER_FOR_TEXT, field.line
        if key in ("description", "argument-hint") and field.text is None:
            yield Trait.LIST_DESCRIPTION if key == "description" else Trait.LIST_HINT, field.line
    if front.shape is Shape.LOOSE:
        last_line = max((field.line for field in front.fields.values()), default=0)
        lines = text.split("\n", maxsplit=last_line)
        faults = [
            (trait, field.line)
            for key, field in front.fields.items()
            if (trait := _yaml_fault(key, lines[field.line - 1].partition(":")[2].strip()))
        ]
        yield from faults or [(Trait.BAD_YAML, front.line)]
    elif line := unindented_line_in_quotes(front, text):
        yield Trait.UNINDENTED_LINE, line


def _yaml_fault(key: str, value: str) -> Trait | None:
    """Return the fault in one value as it is written after its key, if it is of a known kind."""
    if re.fullmatch(r"\[[^\[\]]*\]|\{.*\}|[\[{]", value) or not value:
        return None
    if value[0] in "\"'":
        closed_early = re.match(r"""("(?:[^"\\]|\\.)*+"|'(?:[^']|'')*+') *[^ #]""", value)
        return Trait.STRAY_QUOTE if closed_early and key == "description" else None
    if value[0] in "`@":
        trait = Trait.SYMBOL_FIRST
    elif value[0] == "[":
        trait = Trait.UNCLOSED_BRACKET
    elif ": " in f"{value.partition(' #')[0]} ":
        trait = Trait.UNQUOTED_COLON
    else:
        return None
    return trait if key == "description" else Trait.LOOSE_VALUE


def _value_traits(front: Frontmatter) -> Iterator[tuple[Trait, int]]:
    """Yield what is wrong with the name and the description."""
    name, description = front.text("name"), front.text("description")
    of_name = {
        Trait.NO_NAME: not name,
        Trait.SPACE_IN_NAME: " " in name,
        Trait.NON_ASCII_NAME: not name.isascii(),
        Trait.SYMBOL_IN_NAME: bool(re.search(r"[^\w .:\-\x80-\U0010ffff]", name)),
    }
    of_name[Trait.NAME_FORMAT] = not any(of_name.values()) and not re.fullmatch(LEGAL_NAME, name)
    of_name[Trait.LONG_NAME] = len(name) > MOST_NAME
    # A description that is a list or a table has a trait of its own.
    is_list = "description" in front.fields and front.fields["description"].text is None
    of_description = {
        Trait.NO_DESCRIPTION: not description and not is_list,
        Trait.LONG_DESCRIPTION: len(description) > MOST_DESCRIPTION,
    }
    for key, traits in (("name", of_name), ("description", of_description)):
        yield from ((trait, line_of(front, key)) for trait, present in traits.items() if present)


def _invocation_traits(front: Frontmatter) -> Iterator[tuple[Trait, int]]:
    """Yield the author's settings for when, and by whom, the skill may be invoked."""
    no_command = front.text("user-invocable").lower() in ("false", "no", "off")
    no_model = front.is_manual
    chosen = {
        Trait.CONDITIONAL: "paths" in front.fields and front.fields["paths"].text != "",
        Trait.NO_COMMAND: no_command,
        Trait.NO_MODEL: no_model,
        Trait.INERT: no_command and no_model,
    }
    return ((trait, 1) for trait, present in chosen.items() if present)


def line_of(front: Frontmatter, key: str) -> int:
    """Return the number of the line that has this key, or 1 if the key is missing."""
    return front.fields[key].line if key in front.fields else 1


def remedy_for(source: Source, edit: str) -> Remedy:
    """Return the advice to edit a skill, or what to do instead if it is a plugin's."""
    if not source.root.plugin:
        return Remedy(edit)
    fact = f"It belongs to the plugin {source.root.plugin}, so an upgrade would undo an edit."
    return Remedy(fact, "Tell its author, or make a copy of your own", Install(tilde(source.path)))
