"""Repairs a damaged history from the skills, or sets it aside and copies what can still be read."""

import itertools
import os
import sqlite3
from collections.abc import Iterable
from contextlib import suppress

from skilld.history import EntryKind, SkillEntry, SkillVersion
from skilld.history.database import DamagedHistoryError, History, open_database, unavailable
from skilld.history.folders import MOST_FILE_BYTES, hash_file
from skilld.problems import reason
from skilld.system.files import read_file


def check_and_repair(history: History) -> bool:
    """Read the whole history, and return whether it had to be repaired. Raise if that cannot be done."""
    history.check()
    damaged = list(history.damaged_entries())
    for entry in damaged:
        paths = {
            f"{version.path}/{name}"
            for version in history.versions_with([entry])
            for name, each in history.contents(version).items()
            if each.content == entry.content
        }
        if (data := _live_bytes(entry, paths)) is None:
            raise DamagedHistoryError("a file differs from its hash")
        history.repair_file(entry, data)
    history.commit()
    return bool(damaged)


def _live_bytes(entry: SkillEntry, paths: Iterable[str]) -> bytes | None:
    """Return the bytes of a stored file from one of the places where it was, if it is still the same."""
    for path in paths:
        with suppress(OSError):
            if hash_file(data := read_file(path, MOST_FILE_BYTES)) == entry.content:
                return data
    return None


def set_aside(path: str) -> str:
    """Rename the damaged file, start a new history at its path, and return the damaged file's new path."""
    names = (f"{path}.damaged-{number}" for number in itertools.count(1))
    aside = next(name for name in names if not os.path.lexists(name))
    try:
        with suppress(FileNotFoundError):  # SQLite would apply an old journal to the new file
            os.rename(f"{path}-journal", f"{aside}-journal")
        os.rename(path, aside)
    except OSError as failure:
        raise unavailable(path, f"it is damaged, and cannot be set aside ({reason(failure)})") from failure
    with (
        open_database(path, create=True) as new,
        suppress(DamagedHistoryError),
        open_database(aside, create=False) as old,
    ):
        for version in old.intact_versions():
            _copy_what_is_intact(version, old, new)
        new.commit()
    return aside


def _copy_what_is_intact(version: SkillVersion, old: History, new: History) -> None:
    try:
        contents = dict(old.contents(version))
    except (DamagedHistoryError, sqlite3.DatabaseError):
        return
    if "" not in contents:
        return
    for name, entry in contents.items():
        if entry.kind is EntryKind.FILE:
            try:
                data: bytes | None = old.read(entry)
            except (DamagedHistoryError, sqlite3.DatabaseError):
                data = _live_bytes(entry, [f"{version.path}/{name}"])
            if data is None:
                contents[name] = SkillEntry(EntryKind.NOT_KEPT, 0, "its stored copy was damaged", entry.link)
            else:
                new.keep_file(data)
    new.add(version._replace(stamp=""), contents)
