"""Sums up how each skill was used."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from skilld.agents import registry
from skilld.agents.records import Records
from skilld.slim.conversations import History, SkillCall


class Coverage(NamedTuple):
    """What one agent's records can show."""

    sessions: int
    first: float | None
    last: float | None
    damaged: int
    complete: bool  # whether the absence of a call means that there was none


class Usage(NamedTuple):
    skill: str
    calls: int
    times: tuple[float, ...]  # in order
    agents: Mapping[str, int]
    projects: tuple[str, ...]


def coverage(history: History) -> dict[str, Coverage]:
    result = {}
    for agent in dict.fromkeys(session.agent for session in history.sessions):
        sessions, records = (
            [each for each in history.sessions if each.agent == agent],
            registry()[agent].records,
        )
        result[agent] = Coverage(
            len(sessions),
            min((each.first for each in sessions if each.first), default=None),
            max((each.last for each in sessions if each.last), default=None),
            sum(each.damaged for each in sessions),
            agent not in history.unreadable and (not isinstance(records, Records) or records.complete),
        )
    return result


def summed(skill: str, sightings: Collection[SkillCall]) -> Usage:
    return Usage(
        skill,
        len(sightings),
        tuple(sorted(each.at for each in sightings if each.at)),
        Counter(each.session.agent for each in sightings),
        tuple(sorted({each.session.project for each in sightings if each.session.project})),
    )


def by_skill(sightings: Iterable[SkillCall]) -> dict[str, list[SkillCall]]:
    groups: dict[str, list[SkillCall]] = {}
    for sighting in sightings:
        groups.setdefault(sighting.use.skill, []).append(sighting)
    return groups
