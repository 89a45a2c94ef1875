"""Removes old versions, so that the history keeps within its age and its size."""

import time
from collections import Counter
from collections.abc import Iterator, Sequence

from skilld.config import HistorySettings
from skilld.history import SkillVersion
from skilld.history.choosing import SHORT_LIVED, by_skill, last_whole
from skilld.history.database import History

_HOUR = 3600
_DAY = 86400
# A version that ended longer ago than the first time is kept only if it is the best of its period.
_PERIODS = ((7 * _DAY, _DAY), (_DAY, _HOUR))


def thin_out(history: History, settings: HistorySettings) -> None:
    """Remove what is too old or too dense, and then more until the history fits its size.

    A version's age counts from its end, so one that stood for a year is still young when it is replaced.
    """
    now = time.time()
    removable: list[SkillVersion] = []
    for versions in by_skill(history.versions()):
        last = versions[-1]
        if last.gone and _age(last, now) > settings.keep:
            history.remove(versions)
        elif len(versions) > 1:
            # If the skill went now, `restore` would pass over a last version that is a step of its deletion.
            as_if_gone = [*versions[:-1], last._replace(ended=last.ended or now, gone=True)]
            protected = {last.id, (last_whole(history, as_if_gone) or last).id}
            older = [version for version in versions if version.id not in protected]
            outdated = set(_outdated(older, settings.keep, now))
            history.remove(outdated)
            removable += (version for version in older if version not in outdated)
    history.drop_unused_bases()
    for version in _least_valuable_first(removable):
        if history.size() <= settings.max_size:
            break
        history.remove([version])
        if version.origin:
            history.drop_unused_bases()
    history.commit()


def _age(version: SkillVersion, now: float) -> float:
    return now - (version.ended or version.at)


def _outdated(versions: Sequence[SkillVersion], keep: float, now: float) -> Iterator[SkillVersion]:
    """Yield the versions that are past `keep`, or that did not stand the longest in their period."""
    kept_periods = set()
    for version in sorted(versions, key=lambda each: (each.ended or each.at) - each.at, reverse=True):
        age = _age(version, now)
        length = next((length for after, length in _PERIODS if age > after), None)
        period = (length, (version.ended or version.at) // length) if length else None
        if age > keep or period in kept_periods:
            yield version
        elif period:
            kept_periods.add(period)


def _least_valuable_first(versions: Sequence[SkillVersion]) -> list[SkillVersion]:
    """Sort the versions for removal: first the short-lived ones of the skills that have most, then by age.

    So a skill that changes all the time pushes out its own versions, and not those of other skills.
    """
    short_lived = Counter(version.skill for version in versions if version.ended_within(SHORT_LIVED))

    def value(version: SkillVersion) -> tuple[int, float]:
        rivals = short_lived[version.skill] if version.ended_within(SHORT_LIVED) else 0
        return -rivals, version.ended or version.at

    return sorted(versions, key=value)
