"""Capabilities: facts about what a skill can do, read from its files without running anything.

`reading` lists those of a skill, and those that a new version gains. It does not judge intent.
"""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from enum import StrEnum
from itertools import groupby
from typing import NamedTuple

from skilld.base.text import Mask, one_line, some_of

MOST_BYTES = 10 << 20  # of one file
_LONGEST_DETAIL = 160


class Kind(StrEnum):
    """The kinds of capability, in the order in which they are listed. The values are stored."""

    HIDDEN_TEXT = "hidden-text"
    CREDENTIALS = "credentials"
    DOWNLOAD_RUN = "download-run"
    SHELL = "shell"
    HOOK = "hook"
    TOOLS = "tools"
    SCRIPT = "script"
    HOST = "host"


class Mention(StrEnum):
    """Why a command of a grave kind is not listed as grave. The values are shown."""

    QUOTED = "it seems only quoted, in a text about attacks"
    FORBIDDEN = "the text forbids it"


class Capability(NamedTuple):
    """One thing that a skill can do, and the first place in one file that shows it."""

    kind: Kind
    detail: str
    line: int
    grave: bool
    identity: str  # the same for the same capability, in any file and line
    path: str = ""  # relative to the skill's folder
    mention: Mention | None = None

    @property
    def place(self) -> str:
        return f"{self.path}:{self.line}"

    def quoted(self, mask: Mask) -> "Capability":
        """Return it with a detail that may be shown. It is masked first, as a cut could hide a secret."""
        detail = one_line(mask(self.detail))
        if len(detail) > _LONGEST_DETAIL:
            detail = f"{detail[: _LONGEST_DETAIL - 45]} ... {detail[-40:]}"  # a command's end says what runs
        return self._replace(detail=detail)

    def to_json(self) -> dict[str, object]:
        return {
            "kind": self.kind,
            "detail": self.detail,
            "path": self.path,
            "line": self.line,
            "grave": self.grave,
        }


def found(kind: Kind, line: int, detail: str, essence: str, grave: bool = True) -> Capability:
    """Return what a rule has found in a text, with no path yet.

    `essence` is the text that makes it this capability and not another, in any spacing.
    """
    return Capability(kind, detail, line, grave, identity_of(kind, essence))


def identity_of(kind: Kind, essence: str) -> str:
    return hashlib.sha256(ascii((kind.value, one_line(essence))).encode()).hexdigest()[:32]


class SkillFile(NamedTuple):
    """One file of a skill, on the disk or in the history. Nothing is read until it is asked for."""

    is_executable: bool
    read: Callable[[], bytes]  # returns at most one byte more than MOST_BYTES
    digest: Callable[[], str]  # returns a hash of all of it
    is_link: bool = False  # it has this name only through a symlink
    is_package_folder: bool = False  # it stands for a folder such as `node_modules`, which is not read


SkillFiles = Mapping[str, SkillFile]  # by relative path


# Each completes "The skill ...", for a capability that is grave.
GRAVE_FACTS = {
    Kind.HIDDEN_TEXT: "holds text that is hidden from a reader, or too long to read",
    Kind.CREDENTIALS: "reads keys, tokens or a browser profile",
    Kind.DOWNLOAD_RUN: "runs what it downloads",
    Kind.SHELL: "runs a command when it is loaded",
    Kind.HOOK: "brings something that the agent starts by itself",
    Kind.TOOLS: "lets the agent run any command without asking",
}
_NOUNS = {Kind.SCRIPT: "a new or changed script", Kind.HOST: "a host", Kind.TOOLS: "a tool"}
NOT_READ = "it may not be opened, or is a symlink to a folder outside the skill"
# How many of one kind are shown without -v.
_MOST = 5
_MOST_TOOLS = 20


def capability_lines(capabilities: Sequence[Capability], verbose: bool, prefix: str = "  ") -> list[str]:
    """Return a line for each grave or mentioned capability, and one for each other kind."""
    lines: list[str] = []
    for (is_grave, kind), group in groupby(capabilities, key=lambda each: (each.grave, each.kind)):
        items = list(group)
        most = len(items) if verbose else _MOST_TOOLS if kind is Kind.TOOLS else _MOST
        if is_grave or items[0].mention:
            label = f"{kind} (grave)" if is_grave else kind
            for each in items[:most]:
                lines.append(
                    f"{label}, {each.place}: {each.mention or f'it {GRAVE_FACTS[kind]}'}:  {each.detail}"
                )
            if len(items) > most:
                lines.append(f"{label}: {len(items) - most:,} more (see -v)")
        else:
            hint = " (see -v)" if len(items) > most else ""
            lines.append(f"{kind}: {some_of(_short_forms(items), most)}{hint}")
    return [prefix + line for line in lines]


def _short_forms(items: Sequence[Capability]) -> list[str]:
    """Return a few words for each. Of several in one place, only the last names that place."""
    next_places = [*(each.place for each in items[1:]), None]
    return [
        each.detail
        if each.kind is Kind.SCRIPT or each.place == next_place
        else f"{each.detail} ({each.place})"
        for each, next_place in zip(items, next_places, strict=True)
    ]


def gain_lines(gains: Sequence[Capability], verbose: bool) -> list[str]:
    return capability_lines(gains, verbose, prefix="  gains ")


def kinds_text(capabilities: Sequence[Capability]) -> str:
    """Name the kinds, as in `download-run (grave) and a host`."""
    kinds = dict.fromkeys(
        f"{each.kind} (grave)" if each.grave else _NOUNS.get(each.kind, f"a mention of {each.kind}")
        for each in capabilities
    )
    return some_of(list(kinds), len(kinds))
