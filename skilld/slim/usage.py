"""Sums up how each skill was used, and how much time the agents' records cover."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from skilld.agents import registry
from skilld.agents.model import Records
from skilld.base.clock import iso
from skilld.slim.conversations import Conversations, SkillCall
from skilld.slim.formats import CoverageFields, Measurement, labelled

_RECENT_SECONDS = 14 * 86400


class Coverage(NamedTuple):
    """How much one agent's conversation records cover."""

    sessions: int
    first: float | None
    last: float | None
    skipped_lines: int
    records_every_call: bool  # if not, a skill may have been used although no call is recorded


class Usage(NamedTuple):
    """How one skill was used."""

    skill: str
    calls: int
    times: tuple[float, ...]  # oldest first
    calls_by_agent: Mapping[str, int]
    projects: tuple[str, ...]


def coverage_by_agent(conversations: Conversations) -> dict[str, Coverage]:
    """Return the coverage of each agent that has at least one conversation."""
    coverages = {}
    for agent in dict.fromkeys(session.agent for session in conversations.sessions):
        sessions = [each for each in conversations.sessions if each.agent == agent]
        records = registry()[agent].records
        format_has_gaps = isinstance(records, Records) and not records.complete
        coverages[agent] = Coverage(
            sessions=len(sessions),
            first=min((each.first for each in sessions if each.first), default=None),
            last=max((each.last for each in sessions if each.last), default=None),
            skipped_lines=sum(each.skipped_lines for each in sessions),
            records_every_call=not format_has_gaps and agent not in conversations.unreadable,
        )
    return coverages


def covers_time_since(coverages: Iterable[Coverage], start: float, now: float) -> bool:
    """Tell whether an agent that records every call was in use by `start`, and in the last two weeks."""
    return any(
        each.records_every_call and (each.first or now) <= start and (each.last or 0) >= now - _RECENT_SECONDS
        for each in coverages
    )


def coverage_json(coverage: Coverage | None) -> CoverageFields:
    """Return a coverage as JSON. None stands for an agent that has no records."""
    return {
        "sessions": labelled(coverage.sessions if coverage else None, Measurement.OBSERVED),
        "first": iso(coverage.first) if coverage and coverage.first else None,
        "last": iso(coverage.last) if coverage and coverage.last else None,
        "skippedLines": labelled(coverage.skipped_lines if coverage else None, Measurement.OBSERVED),
        "recordsEveryCall": coverage.records_every_call if coverage else None,
    }


def sum_up(skill: str, calls: Collection[SkillCall]) -> Usage:
    return Usage(
        skill=skill,
        calls=len(calls),
        times=tuple(sorted(call.at for call in calls if call.at)),
        calls_by_agent=Counter(call.agent for call in calls),
        projects=tuple(sorted({call.project for call in calls if call.project})),
    )
