"""What each SKILL.md said when it was last read: a cache, and the memory of the last pass."""

import os
from collections.abc import Mapping
from typing import Any, NamedTuple

from skilld.catalog import SKILL_FILE
from skilld.system.files import COARSEST_TICK_NS, read_file

_MOST_BYTES = 4 << 20
_RULES = 2  # raise this when `interpret` would say something else of the same file


class Reading(NamedTuple):
    ctime: int
    mtime: int
    size: int
    inode: int
    digest: str  # SHA-256 of the file
    root: str  # the root's name; empty for a found skill
    name: str
    link: str
    description: str
    flaws: str  # one a line
    refusal: str  # the limit that it is past

    @property
    def is_source(self) -> bool:
        return bool(self.root) and not self.refusal


Readings = Mapping[str, Reading]  # by the skill's folder
_SHAPE = tuple(Reading.__annotations__.values())


def decode_readings(content: dict[str, Any]) -> Readings:
    rows = content["skills"]
    if any(tuple(map(type, row)) != _SHAPE for row in rows.values()):
        raise TypeError("a row has the wrong shape")
    readings = {path: Reading._make(row) for path, row in rows.items()}
    if content.get("rules") == _RULES:
        return readings
    # No file has this size, so each is read again, while the memory of the last pass stays.
    return {path: reading._replace(size=-1) for path, reading in readings.items()}


def encode_readings(readings: Readings) -> dict[str, Any]:
    return {"rules": _RULES, "skills": readings}


class Reader:
    """Reads skills for one pass, opening only the files that may have changed since the last."""

    def __init__(self, last: Readings, last_pass_ns: int) -> None:
        self.last = last
        self.readings: dict[str, Reading] = {}
        # Two edits within one tick of the file system's clock can leave the same times and size. So a
        # reading is trusted only if a pass has confirmed it well after the file's last change.
        self._settled = last_pass_ns - COARSEST_TICK_NS

    def read(self, folder: str, status: os.stat_result, root: str = "") -> Reading | None:
        """`status` is that of its SKILL.md. None if the file's name only matches by ignoring case."""
        times = status.st_ctime_ns, status.st_mtime_ns, status.st_size, status.st_ino
        last = self.last.get(folder)
        if last and last[:4] == times and last.ctime < self._settled and last.root == root:
            self.readings[folder] = last
            return last
        if SKILL_FILE not in os.listdir(folder):
            return None
        import hashlib

        from skilld.catalog.meaning import interpret

        data = read_file(f"{folder}/{SKILL_FILE}", _MOST_BYTES)
        digest = hashlib.sha256(data).hexdigest()
        same = last and (last.digest, last.size) == (digest, status.st_size)
        meaning = last[6:] if last and same else interpret(data, folder, last)
        reading = self.readings[folder] = Reading._make((*times, digest, root, *meaning))
        return reading
