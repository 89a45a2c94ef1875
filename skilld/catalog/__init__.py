"""The catalog: which skills exist in the roots, and which source wins each name."""

import re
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


class Entry(NamedTuple):
    """A source in the catalog, with its state."""

    source: Source
    state: State
    shadowed_by: Source | None = None


class Found(NamedTuple):
    """A skill that somebody else put in a folder that an agent reads."""

    name: str
    path: str
    description: str
