"""Reads the lock file in the managed root: where each installed skill came from, and what it held."""

import json
import os
import re
from collections.abc import Callable
from typing import Annotated, Any, NamedTuple

from skilld.catalog import is_plain
from skilld.git import conflicts
from skilld.problems import SkilldError, reason
from skilld.system import codec, migrations
from skilld.system.addresses import without_credentials
from skilld.system.codec import Mark, Rule, Text
from skilld.system.files import read_file
from skilld.system.paths import LOCK_FILE, tilde
from skilld.system.statefile import READ_ERRORS, VERSION, parse_versioned
from skilld.text import ENCODING_REMEDY, decode, encoding_fault

BUNDLED = "bundled"  # the kind and the source of the skills that come with skilld

LIBRARY = "library"  # the kind of a project's skill that is a copy of a skill in somebody's library


class Origin(NamedTuple):
    """Where a skill comes from. The fields are keys of the lock file."""

    kind: Text  # git, folder, archive, supermarket, bundled or library
    source: Text
    path: Text = ""  # the skill's folder in the source, or its id in a Supermarket
    ref: Text | None = None
    commit: Text | None = None

    @property
    def short(self) -> str:
        """The source alone, and for one on GitHub only OWNER/REPO."""
        source, github = without_credentials(self.source), "https://github.com/"
        return source.removeprefix(github).removesuffix(".git") if source.startswith(github) else source

    def to_json(self) -> dict[str, object]:
        """Return it for a report. A lock file may have been written with a credential in it."""
        return self._replace(source=without_credentials(self.source))._asdict()

    @property
    def is_remote(self) -> bool:
        return self.kind != LIBRARY and re.match(r"(?!file:)[^/~]+:", self.source) is not None

    def __str__(self) -> str:
        place = without_credentials(self.source) + (f" ({self.path})" if self.path else "")
        place = f"the library's {place}" if self.kind == LIBRARY else place
        return place + (f" at {self.commit[:12]}" if self.commit else "")


class LockEntry(NamedTuple):
    """One skill's entry in the lock file: its origin, and the digest of its folder when it was installed."""

    origin: Annotated[Origin, Mark.INLINE]
    hash: str
    pinned: Annotated[bool, Mark.SPARSE] = False  # `update` leaves it alone
    # Only for an adopted skill whose hash may include edits: git's ids of its folder, to find its commit by.
    folder_ids: Annotated[tuple[str, ...], Mark.SPARSE] = ()

    def with_source(self, respell: Callable[[str], str]) -> "LockEntry":
        return self._replace(origin=self.origin._replace(source=respell(self.origin.source)))

    def to_text(self) -> str:
        return json.dumps(codec.encode(self))

    @classmethod
    def from_text(cls, text: str) -> "LockEntry":
        """Read an entry that `to_text` has written."""
        return codec.decode(LockEntry, json.loads(text))


LockedFolder = Annotated[str, Rule(lambda name: is_plain(name) and name != LOCK_FILE, "a plain name")]


def read_lock_file(path: str) -> tuple[dict[str, Any], dict[str, LockEntry]]:
    """Return the file's whole content, and its skills by folder. A missing file has no skills."""
    text = ""
    try:
        data = read_file(path) if os.path.lexists(path) else b""
        if cause := encoding_fault(data):
            raise SkilldError("lock-invalid", path, f"{tilde(path)}: {cause}.", ENCODING_REMEDY)
        text = decode(data)
        content = parse_versioned(text, path) if text else {"version": VERSION, "skills": {}}
        upgraded = migrations.upgraded(LOCK_FILE, content)
        return content, codec.decode_under("skills", dict[LockedFolder, LockEntry], upgraded)
    except READ_ERRORS as failure:
        if line := conflicts.conflict_line(text):
            message, remedy = f"{tilde(path)} has a merge conflict at line {line}.", conflicts.REMEDY
        else:
            fault = reason(failure) if isinstance(failure, OSError) else failure
            message = f"{tilde(path)} is not a valid lock file ({fault})."
            remedy = "Fix it, or restore it from your history."
        raise SkilldError("lock-invalid", path, message, remedy) from failure
