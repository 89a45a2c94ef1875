"""The values of the history: a version of a skill, its entries and its gains."""

from collections.abc import Mapping
from enum import StrEnum
from typing import Annotated, NamedTuple

from skilld.base.codec import Mark
from skilld.checks.capabilities.model import Kind

UPGRADE = "its plugin's upgrade"  # a version's cause
SETTLE = 1.0  # seconds without a change, after which the daemon takes a skill for settled
BUSY_PERIOD = 30.0  # seconds between two recordings of files that never stop changing


class EntryKind(StrEnum):
    """What an entry of a skill's folder is. The values are stored."""

    FILE = "file"
    FOLDER = "folder"
    LINK = "link"
    NOT_KEPT = "not-kept"  # the history has only its name


class SkillEntry(NamedTuple):
    """One file, folder or link in a skill."""

    kind: EntryKind
    mode: int = 0  # the permission bits of a file or a folder
    content: str = ""  # a file's SHA-256, a link's text, or why the entry is not kept
    link: str = ""  # the text of the symlink that is in its place, if it is what that one leads to


Contents = Mapping[str, SkillEntry]  # by relative path; the skill's own folder has the empty name


class UnagreedGain(NamedTuple):
    """A grave capability that a skill gained by a change which no command of skilld's made."""

    kind: Kind
    identity: str  # as in `Capability`
    path: str
    line: int
    mark: str  # names the change by all that it gained, and is the same on every machine
    version: int  # the version that gained it
    earlier: int | None  # the version that it was compared with; None for a new skill


StoredGain = Annotated[UnagreedGain, Mark.ROW]


class SkillVersion(NamedTuple):
    """One recorded state of one skill. `History.contents` has its files."""

    id: int  # a later version has a higher one
    skill: int  # the same in all versions of one skill, also across a move or a rename
    name: str
    description: str
    root: str  # the root's name
    path: str
    at: float  # when it was recorded
    cause: str | None = None  # the command that made it, if that is known
    origin: str | None = None  # the skill's entry in the lock file at that time, as JSON
    busy: frozenset[str] = frozenset()  # the entries that were still being written
    stamp: str = ""  # a hash of the entries' times and sizes; empty if they must be read again
    ended: float | None = None  # when it was seen to be replaced or gone
    gone: bool = False  # whether it ended because the skill was no longer there
    gains: tuple[UnagreedGain, ...] = ()  # its own, and those of earlier versions that it still has

    def ended_within(self, seconds: float) -> bool:
        """Tell whether it was replaced, or gone, less than this long after it was recorded."""
        return self.ended is not None and self.ended - self.at < seconds
