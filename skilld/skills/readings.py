"""Remembers what each SKILL.md said when it was last read.

This saves a pass from opening files that have not changed, and lets it log which skills have changed.
"""

import os
from collections.abc import Mapping
from functools import partial
from typing import Annotated, NamedTuple

from skilld.base.codec import Form, Mark
from skilld.base.files import COARSEST_TICK_NS, read_file
from skilld.base.noting import note_content
from skilld.skills import MOST_SKILL_FILE_BYTES, SKILL_FILE
from skilld.skills.references import may_have_references

_RULES_VERSION = 4  # increase this whenever `summarize` would give another result for the same file


class Reading(NamedTuple):
    """The result of reading one SKILL.md. It is stored as a row, so the order of the fields must stay."""

    ctime: int
    mtime: int
    size: int
    inode: int
    digest: str  # SHA-256 of the file
    root: str  # the root's name; empty for a found skill
    name: str
    link: str
    description: str
    warnings: str  # one on each line, after a `Flaw` and a tab if there is one
    refusal: str  # why the skill cannot be linked, if it cannot

    @property
    def is_source(self) -> bool:
        return bool(self.root) and not self.refusal


Readings = Mapping[str, Reading]  # by the skill's folder


class _ReadingsFile(NamedTuple):
    rules: int
    skills: Mapping[str, Annotated[Reading, Mark.ROW]]

    def readings(self) -> Readings:
        if self.rules == _RULES_VERSION:
            return self.skills
        # No file has this size, so each is read again. The rest is kept, to tell which skills have changed.
        return {path: reading._replace(size=-1) for path, reading in self.skills.items()}


StoredReadings = Annotated[
    Readings, Form(_ReadingsFile, _ReadingsFile.readings, partial(_ReadingsFile, _RULES_VERSION))
]


class Reader:
    """Reads skills for one pass, opening only the files that may have changed since the last."""

    def __init__(self, last: Readings, last_pass_ns: int) -> None:
        self.last = last
        self.readings: dict[str, Reading] = {}
        self.self_contained: set[str] = set()  # those just opened that are one file, which refers to nothing
        # Two edits within one tick of the file system's clock can leave the same times and size. So a
        # reading is trusted only if a pass has confirmed it well after the file's last change.
        self.trusted_before_ns = last_pass_ns - COARSEST_TICK_NS

    def read(self, folder: str, status: os.stat_result, root: str = "") -> Reading | None:
        """Return the reading of the folder's SKILL.md, and add it to `readings`. `status` is that file's.

        Return None if the file's name has another case, such as skill.md, which some file systems match.
        """
        last = self.last.get(folder)
        if (
            last
            and last.ctime == status.st_ctime_ns
            and last.mtime == status.st_mtime_ns
            and last.size == status.st_size
            and last.inode == status.st_ino
            and last.ctime < self.trusted_before_ns
            and last.root == root
        ):
            reading = last
        elif SKILL_FILE in (names := os.listdir(folder)):
            data = read_file(f"{folder}/{SKILL_FILE}", MOST_SKILL_FILE_BYTES)
            reading = _reading_of(data, folder, status, root, last)
            if len(names) == 1 and not may_have_references(SKILL_FILE, data):
                note_content(folder)
                self.self_contained.add(folder)
        else:
            return None
        self.readings[folder] = reading
        return reading


def _reading_of(data: bytes, folder: str, status: os.stat_result, root: str, last: Reading | None) -> Reading:
    """Return a new reading of the folder's SKILL.md. It is parsed only if its content has changed."""
    # These imports take time, and a pass in which no file has changed needs neither.
    import hashlib

    from skilld.skills.frontmatter import SkillSummary, summarize

    digest = hashlib.sha256(data).hexdigest()
    if last and last.digest == digest and last.size == status.st_size:
        return last._replace(
            ctime=status.st_ctime_ns, mtime=status.st_mtime_ns, inode=status.st_ino, root=root
        )
    previous = SkillSummary(last.name, last.link, last.description) if last and not last.refusal else None
    summary = summarize(data, folder, previous)
    return Reading(
        ctime=status.st_ctime_ns,
        mtime=status.st_mtime_ns,
        size=status.st_size,
        inode=status.st_ino,
        digest=digest,
        root=root,
        name=summary.name,
        link=summary.link,
        description=summary.description,
        warnings=(summary.flaw and f"{summary.flaw}\t") + "\n".join(summary.warnings),
        refusal=summary.refusal,
    )
