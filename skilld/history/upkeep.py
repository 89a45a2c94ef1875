"""Keeps the history sound and small: repairs or sets aside a damaged one, and removes old versions."""

import itertools
import os
import sqlite3
from collections import Counter
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import pairwise

from skilld.base.clock import Clock
from skilld.base.files import read_file
from skilld.base.problems import reason
from skilld.config import HistorySettings
from skilld.history.database import DamagedHistoryError, History, open_database, unavailable
from skilld.history.folders import MOST_FILE_BYTES, hash_file
from skilld.history.model import EntryKind, SkillEntry, SkillVersion
from skilld.history.versions import SHORT_LIVED, by_skill, last_whole, lock_file_digest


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
        for digest in old.base_digests():
            _copy_base_if_whole(digest, old, new)
        new.commit()
    return aside


def _copy_base_if_whole(digest: str, old: History, new: History) -> None:
    """A merge with a base that lacks a file would be wrong."""
    with suppress(DamagedHistoryError, sqlite3.DatabaseError):
        contents = old.base(digest) or {}
        files = [old.read(entry) for entry in contents.values() if entry.kind is EntryKind.FILE]
        if lock_file_digest(contents) == digest:
            for data in files:
                new.keep_file(data)
            new.keep_base(digest, contents)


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


_HOUR = 3600
_DAY = 86400
# A version that ended longer ago than the first time is kept only if it is the best of its period.
_PERIODS = ((7 * _DAY, _DAY), (_DAY, _HOUR))
_RESERVED_PART = 0.1  # of `max_size`; each skill has an equal share of it, which no other skill can take
_BYTES_PER_ENTRY = 200  # about what an entry takes in its table and its index


def thin_out(history: History, settings: HistorySettings, clock: Clock, lost: Container[str]) -> None:
    """Remove what is too old or too dense, and then more until the history fits its size.

    A version's age counts from its end, so one that stood for a year is still young when it is replaced.
    `lost` are the paths of the skills whose loss the user has yet to accept. Those never expire as a whole.
    """
    removable: set[SkillVersion] = set()
    for versions in by_skill(history.versions()):
        last = versions[-1]
        if len(versions) == 1 and not last.gone:
            continue
        ages = dict(zip(versions, clock.ages([each.ended or each.at for each in versions]), strict=True))
        if last.gone and ages[last] > settings.keep and last.path not in lost:
            history.remove(versions)
        elif len(versions) > 1:
            # If the skill went now, `restore` would pass over a last version that is a step of its deletion.
            as_if_gone = [*versions[:-1], last._replace(ended=last.ended or clock.now, gone=True)]
            protected = {last.id, (last_whole(history, as_if_gone) or last).id}
            older = {version: age for version, age in ages.items() if version.id not in protected}
            outdated = set(_outdated(older, settings.keep))
            history.remove(outdated)
            removable |= older.keys() - outdated
    history.drop_unused_bases()
    if history.size() > settings.max_size and removable:
        _make_room(history, removable, settings.max_size)
    history.commit()


def _outdated(ages: Mapping[SkillVersion, float], keep: float) -> Iterator[SkillVersion]:
    """Yield the versions that are past `keep`, or that did not stand the longest in their period."""
    kept_periods = set()
    for version in sorted(ages, key=lambda each: (each.ended or each.at) - each.at, reverse=True):
        length = next((length for after, length in _PERIODS if ages[version] > after), None)
        period = (length, (version.ended or version.at) // length) if length else None
        if ages[version] > keep or period in kept_periods:
            yield version
        elif period:
            kept_periods.add(period)


def _make_room(history: History, removable: set[SkillVersion], max_size: int) -> None:
    """Remove one version after another from the skill whose removable versions take the most room."""
    skills = {versions[0].skill: versions for versions in by_skill(history.versions())}
    share = max_size * _RESERVED_PART / len(skills)
    costs = {skill: _costs(history, versions, removable) for skill, versions in skills.items()}
    room = Counter({skill: sum(each.values()) for skill, each in costs.items()})
    while history.size() > max_size:
        [(skill, taken)] = room.most_common(1)
        if taken <= share:
            return
        version = min(costs[skill], key=lambda each: _value(each, is_small=costs[skill][each] <= share))
        history.remove([version])
        if version.origin:
            history.drop_unused_bases()
        # Only the version before it has a new successor, and so a new cost.
        versions = skills[skill]
        index = versions.index(version)
        del versions[index], costs[skill][version]
        costs[skill] |= _costs(history, versions[max(0, index - 1) : index + 1], removable)
        room[skill] = sum(costs[skill].values())


def _costs(
    history: History, versions: Sequence[SkillVersion], removable: set[SkillVersion]
) -> dict[SkillVersion, int]:
    """Return the bytes that each removable version takes: its entries, and the files that the next lacks."""
    costs = {}
    for version, successor in pairwise(versions):
        if version in removable:
            entries = history.contents(version).values()
            own = {entry.content for entry in entries if entry.kind is EntryKind.FILE}
            own -= {entry.content for entry in history.contents(successor).values()}
            costs[version] = len(entries) * _BYTES_PER_ENTRY + sum(map(history.stored_size, own))
    return costs


def _value(version: SkillVersion, is_small: bool) -> tuple[bool, bool, int]:
    """Rank the versions of one skill. Large ones go first, then short-lived ones, and then the oldest."""
    return is_small, not version.ended_within(SHORT_LIVED), version.id
