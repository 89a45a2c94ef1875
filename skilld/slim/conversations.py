"""Reads the agents' conversation records, to find which skills were called. A cache keeps what was read."""

import glob
import os
import sqlite3
import time
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Annotated, NamedTuple

from skilld.agents import configured, registry
from skilld.agents.model import Database, Folders, Records
from skilld.base import debugging
from skilld.base.clock import Clock, clock_from, iso
from skilld.base.codec import Mark
from skilld.base.problems import SkilldError
from skilld.base.statefile import StateFile
from skilld.links.survey import Inputs
from skilld.skills import Source
from skilld.slim.documents import Json, Measurement, labelled
from skilld.slim.sessions import Session, hashed, read_database, read_session
from skilld.terminal import output

_KEPT_SECONDS = 366 * 86400
_BELIEVED_PAUSE = 7 * 86400  # a longer one between two conversations may be a jump of the clock
_RECENT_SECONDS = 14 * 86400

_Sessions = Mapping[str, Annotated[Session, Mark.ROW]]  # by the record's path


class SkillCall(NamedTuple):
    """One call of an installed skill."""

    agent: str
    project: str | None
    at: float | None


class Coverage(NamedTuple):
    """How much one agent's conversation records cover. The defaults are for an agent that has none."""

    sessions: int | None = None
    first: float | None = None
    last: float | None = None
    skipped_lines: int | None = None
    records_every_call: bool | None = None  # if not, a skill may have been used although no call is recorded

    def covers(self, start: float, now: float) -> bool:
        """Tell whether it has every call, and the agent was in use by `start` and in the last two weeks."""
        was_in_use = (self.first or now) <= start and (self.last or 0) >= now - _RECENT_SECONDS
        return was_in_use and bool(self.records_every_call)

    def to_json(self) -> Json:
        return {
            "sessions": labelled(self.sessions, Measurement.OBSERVED)._asdict(),
            "first": iso(self.first) if self.first else None,
            "last": iso(self.last) if self.last else None,
            "skippedLines": labelled(self.skipped_lines, Measurement.OBSERVED)._asdict(),
            "recordsEveryCall": self.records_every_call,
        }


class Conversations(NamedTuple):
    sessions: tuple[Session, ...]
    unreadable: tuple[str, ...]  # the agent of each file that could not be read
    bytes_read: int
    on_demand: Collection[str]  # the names of the skills that any agent may load by reading their file

    def calls_by_skill(self, names: Collection[str]) -> dict[str, list[SkillCall]]:
        """Return the calls of each of these skills that was called.

        A resumed conversation holds copies of its earlier calls, and those count only once.
        """
        names_by_hash = {hashed(name): name for name in names}
        names_by_hash |= {
            hashed(f"{name}/SKILL.md"): name for name in names if name.casefold() in self.on_demand
        }
        calls: dict[str, list[SkillCall]] = {}
        seen = set()
        for session in sorted(self.sessions, key=lambda each: (each.first or 0, each.last or 0)):
            for call in session.calls:
                key = (session.agent, call.id_hash, call.name_hash)
                if call.name_hash not in names_by_hash or (call.id_hash and key in seen):
                    continue
                seen.add(key)
                its_calls = calls.setdefault(names_by_hash[call.name_hash], [])
                its_calls.append(SkillCall(session.agent, session.project, call.at or session.last))
        return calls

    def coverage(self) -> dict[str, Coverage]:
        """Return the coverage of each agent that has at least one conversation."""
        coverages = {}
        for agent in dict.fromkeys(session.agent for session in self.sessions):
            sessions = [each for each in self.sessions if each.agent == agent]
            records = registry()[agent].records
            format_has_gaps = isinstance(records, Records) and not records.complete
            coverages[agent] = Coverage(
                sessions=len(sessions),
                first=min((each.first for each in sessions if each.first), default=None),
                last=max((each.last for each in sessions if each.last), default=None),
                skipped_lines=sum(each.skipped_lines for each in sessions),
                records_every_call=not format_has_gaps and agent not in self.unreadable,
            )
        return coverages


class SkillUse(NamedTuple):
    total: int  # the number of calls
    times: list[float]
    has_undated_call: bool
    projects: list[str]

    def known_total(self, coverages: Iterable[Coverage]) -> int | None:
        """Return the calls, or None if there are none and no agent that has the skill records them all."""
        return self.total if self.total or any(each.records_every_call for each in coverages) else None


class UseFinder:
    """Tells how skills were used, by the conversations and by the totals that some agents keep."""

    def __init__(
        self, agents: Mapping[str, Folders], conversations: Conversations, names: Collection[str]
    ) -> None:
        """`names` are all those that will be asked about."""
        self.coverage = conversations.coverage()
        self.totals = {name: each for name in agents if (each := registry()[name].totals(agents[name]))}
        self._calls = conversations.calls_by_skill(names)

    def find(self, names: Collection[str]) -> SkillUse:
        """Return the use of the skill that is called by these names."""
        calls = [call for name in names for call in self._calls.get(name, ())]
        count, times = len(calls), [call.at for call in calls if call.at]
        has_undated_call = len(times) < count
        for agent, totals in self.totals.items():
            recorded = sum(call.agent == agent for call in calls)
            count += max(0, sum(totals.calls.get(name, 0) for name in names) - recorded)
            times += (totals.last_calls[name] for name in names if name in totals.last_calls)
        projects = sorted({call.project for call in calls if call.project})
        return SkillUse(count, times, has_undated_call, projects)

    def coverage_with_totals(self) -> Iterator[Coverage]:
        """Yield each agent's coverage, from the start of its totals if they go back further."""
        for agent, coverage in self.coverage.items():
            since = self.totals[agent].since if agent in self.totals else None
            yield coverage._replace(first=min(filter(None, (since, coverage.first)), default=None))


def uses_of(inputs: Inputs, sources: Iterable[Source]) -> tuple[dict[str, SkillUse], dict[str, Coverage]]:
    """Return how each source was used by any agent, served or not, by its path, and each agent's coverage."""
    names = {
        each.path: {
            prefix + name
            for name in (each.name, each.link, os.path.basename(each.path))
            for prefix in ("", each.root.plugin and f"{each.root.plugin}:")
        }
        for each in sources
    }
    agents = configured(registry(), inputs.environment)
    finder = UseFinder(agents, read_conversations(inputs, agents), set().union(*names.values()))
    return {path: finder.find(its_names) for path, its_names in names.items()}, finder.coverage


def clock_of(sessions: Iterable[Session], *other_readings: float) -> Clock:
    """Return the clock as the agents have read it. They run far more often than slimming does."""
    readings = (moment for each in sessions for moment in (each.first, each.last))
    return clock_from((*readings, *other_readings), time.time())


@debugging.step("read the agents' records")
def read_conversations(
    inputs: Inputs, agents: Mapping[str, Folders], *, update_cache: bool = True
) -> Conversations:
    """Return the conversations of these agents, with all that the cache holds from the last year."""
    cache = StateFile[_Sessions](f"{inputs.places.state}/usage.json", _Sessions, empty={}, key="sessions")
    cached = cache.load_or_empty()
    # Agents delete their old records. A skill that was called must not look unused after that.
    clock = clock_of(cached.values()).believing(_BELIEVED_PAUSE)
    sessions = {
        path: each for path, each in cached.items() if each.last and clock.age(each.last) < _KEPT_SECONDS
    }
    files = list(_record_files(agents))
    unreadable, bytes_read = [], 0
    for agent, records, path in output.progress(files, "Reading the agents' records"):
        try:
            sessions[path], size = read_session(agent, records, path, cached.get(path))
            bytes_read += size
        except OSError:
            unreadable.append(agent)
    sessions = _without_moved(sessions, {path for _, _, path in files})
    if update_cache:
        with suppress(SkilldError):
            cache.save(sessions)

    from_databases = []
    data_home = os.environ.get("XDG_DATA_HOME") or inputs.environment.path(".local/share")
    for agent in agents:
        database = registry()[agent].records
        if isinstance(database, Database) and os.path.isfile(path := f"{data_home}/{database.file}"):
            try:
                from_databases += read_database(agent, database, path)
            except (sqlite3.Error, TypeError):
                unreadable.append(agent)
    return Conversations(
        (*sessions.values(), *from_databases), tuple(unreadable), bytes_read, inputs.policy.on_demand
    )


def _without_moved(sessions: Mapping[str, Session], paths: Collection[str]) -> dict[str, Session]:
    """Drop each remembered conversation whose file is now at another of these paths, as in an archive."""
    present = {(each.agent, each.id, each.first) for path, each in sessions.items() if path in paths}
    return {
        path: each
        for path, each in sessions.items()
        if path in paths or (each.agent, each.id, each.first) not in present
    }


def _record_files(agents: Mapping[str, Folders]) -> Iterator[tuple[str, Records, str]]:
    """Yield the agent, the format and the path of each file that holds a conversation."""
    for agent, folders in agents.items():
        records = registry()[agent].records
        if isinstance(records, Records):
            for pattern in records.patterns:
                paths = glob.iglob(f"{glob.escape(folders.home)}/{pattern}", recursive=True)
                yield from ((agent, records, path) for path in sorted(paths) if os.path.isfile(path))
