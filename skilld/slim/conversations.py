"""Reads the agents' conversation records, to find which skills were called. A cache keeps what was read."""

import glob
import os
import sqlite3
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import chain
from typing import Annotated, NamedTuple

from skilld.agents import registry
from skilld.agents.model import Database, Environment, Folders, Records
from skilld.base.clock import Clock, clock_from
from skilld.base.codec import Mark
from skilld.base.problems import SkilldError
from skilld.base.statefile import StateFile
from skilld.slim.sessions import Session, hashed, read_database, read_session

_BYTES_BETWEEN_REPORTS = 1 << 20
_KEPT_SECONDS = 366 * 86400
_BELIEVED_PAUSE = 7 * 86400  # a longer one between two conversations may be a jump of the clock

_Sessions = Mapping[str, Annotated[Session, Mark.ROW]]  # by the record's path
ShowProgress = Callable[[int, int | None], None]  # takes the bytes read so far, and the total


class SkillCall(NamedTuple):
    """One call of an installed skill."""

    skill: str
    agent: str
    project: str | None
    at: float | None


class Conversations(NamedTuple):
    sessions: tuple[Session, ...]
    unreadable: tuple[str, ...]  # the agent of each file that could not be read
    bytes_read: int

    def clock(self) -> Clock:
        return _clock_of(self.sessions)

    def calls_by_skill(self, names: Collection[str]) -> dict[str, list[SkillCall]]:
        """Return the calls of each of these skills that was called.

        A resumed conversation holds copies of its earlier calls, and those count only once.
        """
        names_by_hash = {hashed(name): name for name in names}
        calls: dict[str, list[SkillCall]] = {}
        seen = set()
        for session in sorted(self.sessions, key=lambda each: (each.first or 0, each.last or 0)):
            for call in session.calls:
                key = (session.agent, call.id_hash, call.name_hash)
                if call.name_hash not in names_by_hash or (call.id_hash and key in seen):
                    continue
                seen.add(key)
                name = names_by_hash[call.name_hash]
                at = call.at or session.last
                calls.setdefault(name, []).append(SkillCall(name, session.agent, session.project, at))
        return calls


class _RecordFile(NamedTuple):
    agent: str
    records: Records
    path: str
    size: int


def _clock_of(sessions: Iterable[Session]) -> Clock:
    """Return the clock as the agents have read it. They run far more often than slimming does."""
    return clock_from((moment for each in sessions for moment in (each.first, each.last)), time.time())


class _ByteCounter:
    """Counts the bytes that are read, and shows the progress now and then."""

    def __init__(self, total: int, show: ShowProgress) -> None:
        self.done = 0
        self._total = total
        self._show = show

    def add(self, size: int) -> None:
        before = self.done
        self.done += size
        if self.done // _BYTES_BETWEEN_REPORTS > before // _BYTES_BETWEEN_REPORTS:
            self._show(self.done, self._total)


def read_conversations(
    agents: Mapping[str, Folders],
    environment: Environment,
    state_folder: str,
    show: ShowProgress,
    *,
    update_cache: bool = True,
) -> Conversations:
    """Return the conversations of these agents, with all that the cache holds from the last year."""
    cache = StateFile[_Sessions](f"{state_folder}/usage.json", _Sessions, empty={}, key="sessions")
    cached: Mapping[str, Session] = {}
    with suppress(SkilldError):
        cached = cache.load()
    files = list(_record_files(agents))
    offsets = {path: session.offset for path, session in cached.items()}
    counter = _ByteCounter(sum(max(0, file.size - offsets.get(file.path, 0)) for file in files), show)

    # Agents delete their old records. A skill that was called must not look unused after that.
    clock = _clock_of(cached.values()).believing(_BELIEVED_PAUSE)
    sessions = {
        path: each for path, each in cached.items() if each.last and clock.age(each.last) < _KEPT_SECONDS
    }
    unreadable = []
    for agent, records, path, _ in files:
        try:
            sessions[path] = read_session(agent, records, path, cached.get(path), counter.add)
        except OSError:
            unreadable.append(agent)
    sessions = _without_moved(sessions, {file.path for file in files})
    if update_cache:
        with suppress(SkilldError):
            cache.save(sessions)

    from_databases = []
    for agent, database, path in _databases(agents, environment):
        try:
            from_databases += read_database(agent, database, path)
        except (sqlite3.Error, TypeError):
            unreadable.append(agent)
    return Conversations((*sessions.values(), *from_databases), tuple(unreadable), counter.done)


def _without_moved(sessions: Mapping[str, Session], paths: Collection[str]) -> dict[str, Session]:
    """Drop each remembered conversation whose file is now at another of these paths, as in an archive."""
    present = {(each.agent, each.id, each.first) for path, each in sessions.items() if path in paths}
    return {
        path: each
        for path, each in sessions.items()
        if path in paths or (each.agent, each.id, each.first) not in present
    }


def _record_files(agents: Mapping[str, Folders]) -> Iterator[_RecordFile]:
    for agent, folders in agents.items():
        records = registry()[agent].records
        if isinstance(records, Records):
            found = (glob.iglob(each, root_dir=folders.home, recursive=True) for each in records.patterns)
            for name in sorted(chain.from_iterable(found)):
                with suppress(OSError):
                    if os.path.isfile(path := f"{folders.home}/{name}"):
                        yield _RecordFile(agent, records, path, os.path.getsize(path))


def _databases(agents: Collection[str], environment: Environment) -> Iterator[tuple[str, Database, str]]:
    """Yield each agent that keeps its conversations in a database, with that database and its path."""
    data_home = os.environ.get("XDG_DATA_HOME") or environment.path(".local/share")
    for agent in agents:
        database = registry()[agent].records
        if isinstance(database, Database) and os.path.isfile(path := f"{data_home}/{database.file}"):
            yield agent, database, path
