"""Capabilities: facts about what a skill can do, read from its files without running anything.

`reading` lists those of a skill, and those that a new version gains. It does not judge intent.
"""

import hashlib
from collections.abc import Callable, Mapping
from enum import StrEnum
from typing import NamedTuple

from skilld.text import Mask, one_line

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
    path: str  # relative to the skill's folder
    line: int
    grave: bool
    identity: str  # the same for the same capability, in any file and line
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


class Finding(NamedTuple):
    """What one rule has found in one text."""

    kind: Kind
    line: int
    detail: str
    essence: str  # the text that makes it this capability and not another, in any spacing
    grave: bool = True
    mention: Mention | None = None

    def in_file(self, path: str) -> Capability:
        return Capability(
            kind=self.kind,
            detail=self.detail,
            path=path,
            line=self.line,
            grave=self.grave,
            identity=identity_of(self.kind, self.essence),
            mention=self.mention,
        )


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
