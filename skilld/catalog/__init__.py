"""The catalog: which skills exist in the roots, and which source wins each name."""

import re
from enum import StrEnum
from typing import NamedTuple

from skilld.config import Root

SKILL_FILE = "SKILL.md"
FETCHED_MARK = ".source-ref"  # in a skill that was fetched for a checkout, and belongs to it
CONFLICT_FLAW = "it has a merge conflict"

_PLAIN = re.compile(r"[A-Za-z0-9_+][A-Za-z0-9._+-]{0,99}")


def is_plain(name: str) -> bool:
    """Whether a link or a folder can safely take this name."""
    return _PLAIN.fullmatch(name) is not None


class Source(NamedTuple):
    """One skill folder in one root."""

    name: str
    link: str  # the name of its links
    root: Root
    path: str  # under the root as the config spells it; where its links point
    real: str
    parent_folders: tuple[str, ...]  # real folders that hold it already, and so need no link to it
    description: str = ""
    warnings: tuple[str, ...] = ()
    linkable: bool = True

    @property
    def label(self) -> str:
        return f"{self.root.name}/{self.name}"

    @property
    def file(self) -> str:
        return f"{self.path}/{SKILL_FILE}"

    @property
    def bears_its_name(self) -> bool:
        """Whether its folder is called what the skill is called."""
        return self.path.rpartition("/")[2].casefold() == self.name.casefold()

    def is_called(self, name: str) -> bool:
        return name.casefold() in (self.name.casefold(), self.link.casefold())


class State(StrEnum):
    EFFECTIVE = "effective"
    SHADOWED = "shadowed"
    DISABLED = "disabled"


class Entry(NamedTuple):
    source: Source
    state: State
    shadowed_by: Source | None = None


class Found(NamedTuple):
    """A skill that somebody else put in a folder that an agent reads."""

    name: str
    path: str
    description: str
