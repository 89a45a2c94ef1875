"""The skills in the roots: the types of a source and of its frontmatter."""

import re
from collections.abc import Mapping
from enum import StrEnum
from typing import NamedTuple

from skilld.config import Root

SKILL_FILE = "SKILL.md"
MOST_SKILL_FILE_BYTES = 4 << 20  # a pass reads no more of a SKILL.md than this
FETCHED_MARK = ".source-ref"  # a file in each skill that was fetched for a checkout, and belongs to it
COPY_MARKER = ".skilld-copy.json"  # a file in each copy that a pass has made

_PLAIN_NAME = re.compile(r"[A-Za-z0-9_+][A-Za-z0-9._+-]{0,99}")


def is_plain(name: str) -> bool:
    """Tell whether a link or a folder can safely take this name."""
    return _PLAIN_NAME.fullmatch(name) is not None


class Flaw(StrEnum):
    """The kinds of warning about a SKILL.md that have a remedy of their own."""

    CONFLICT = "conflict"
    ENCODING = "encoding"


class Source(NamedTuple):
    """One skill folder in one root."""

    name: str
    link: str  # the name of its links
    root: Root
    path: str  # where its links point; it starts with the root's path as the config gives it
    real: str  # the same path with symlinks resolved
    parent_folders: tuple[str, ...]  # real folders that hold it already, and so need no link to it
    description: str = ""
    warnings: tuple[str, ...] = ()
    linkable: bool = True
    flaw: str = ""  # a `Flaw`, if the first warning is of such a kind

    @property
    def label(self) -> str:
        return f"{self.root.name}/{self.name}"

    @property
    def file(self) -> str:
        return f"{self.path}/{SKILL_FILE}"

    @property
    def folder_matches_name(self) -> bool:
        """Whether its folder is called what the skill is called."""
        return self.path.rpartition("/")[2].casefold() == self.name.casefold()

    def is_called(self, name: str) -> bool:
        """Tell whether this is the skill's name or its link's name, ignoring case."""
        return name.casefold() in (self.name.casefold(), self.link.casefold())


class State(StrEnum):
    """Whether a source is the one that the agents get."""

    EFFECTIVE = "effective"  # it won its name
    SHADOWED = "shadowed"  # another source won its name
    DISABLED = "disabled"  # the user switched it off
    PLUGIN = "plugin"  # it belongs to a plugin, and skilld gives it to no agent


class Entry(NamedTuple):
    """A source, with its state."""

    source: Source
    state: State
    shadowed_by: Source | None = None


class Found(NamedTuple):
    """A skill that somebody else put in a folder that an agent reads."""

    name: str
    path: str
    description: str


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

    @property
    def is_manual(self) -> bool:
        """Whether only the user may call the skill."""
        return self.text("disable-model-invocation").lower() in ("true", "yes", "on")

    def inner_text(self, key: str, inner_key: str) -> str:
        """Return the text under a key of a field that is a mapping, or an empty string if there is none."""
        inner = self.fields[key].inner if key in self.fields else ()
        return dict(zip(inner[::2], inner[1::2], strict=False)).get(inner_key) or ""


class OverLimitError(Exception):
    """The frontmatter is too long or too deeply nested to be read safely."""
