"""Sets a damaged history aside, and copies what can still be read into a new one."""

import itertools
import os
import sqlite3
from contextlib import suppress

from skilld.history import EntryKind, SkillEntry, SkillVersion
from skilld.history.database import DamagedHistoryError, History, open_database, unavailable
from skilld.problems import reason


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
                data = old.read(entry)
            except (DamagedHistoryError, sqlite3.DatabaseError):
                contents[name] = SkillEntry(EntryKind.NOT_KEPT, 0, "its stored copy was damaged")
            else:
                new.keep_file(data)
    new.add(version._replace(stamp=""), contents)
