"""Removes old versions, so that the history keeps within its age and its size."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise

from skilld.config import HistorySettings
from skilld.history import EntryKind, SkillVersion
from skilld.history.choosing import SHORT_LIVED, by_skill, last_whole
from skilld.history.database import History
from skilld.system.ages import Clock

_HOUR = 3600
_DAY = 86400
# A version that ended longer ago than the first time is kept only if it is the best of its period.
_PERIODS = ((7 * _DAY, _DAY), (_DAY, _HOUR))
_RESERVED_PART = 0.1  # of `max_size`; each skill has an equal share of it, which no other skill can take
_BYTES_PER_ENTRY = 200  # about what an entry takes in its table and its index


def thin_out(history: History, settings: HistorySettings, clock: Clock) -> None:
    """Remove what is too old or too dense, and then more until the history fits its size.

    A version's age counts from its end, so one that stood for a year is still young when it is replaced.
    """
    removable: set[SkillVersion] = set()
    for versions in by_skill(history.versions()):
        last = versions[-1]
        ages = dict(zip(versions, clock.ages([each.ended or each.at for each in versions]), strict=True))
        if last.gone and ages[last] > settings.keep:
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
