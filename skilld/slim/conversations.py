"""All the agents' conversations, read once and then only as far as they have grown."""

import glob
import os
import sqlite3
import time
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from skilld.agents import registry
from skilld.agents.model import Environment, Folders
from skilld.agents.records import Database, Records
from skilld.problems import SkilldError
from skilld.slim.sessions import Session, Use, hashed, read_database, read_session
from skilld.system.statefile import StateFile, expect

_REPORT_EVERY = 1 << 20
_REMEMBERED = 366 * 86400


class SkillCall(NamedTuple):
    session: Session
    use: Use

    @property
    def at(self) -> float | None:
        return self.use.at or self.session.last


class History(NamedTuple):
    sessions: tuple[Session, ...]
    unreadable: tuple[str, ...]  # the agent of each file that could not be read
    bytes_read: int

    def sightings(self, skills: Collection[str]) -> Iterator[SkillCall]:
        """Each call of a known skill, once, though a resumed conversation copies its past."""
        names, seen = {hashed(name): name for name in skills}, set()
        for session in sorted(self.sessions, key=lambda each: (each.first or 0, each.last or 0)):
            for use in session.uses:
                key = (session.agent, use.id, use.skill)
                if use.skill in names and not (use.id and key in seen):
                    seen.add(key)
                    yield SkillCall(session, use._replace(skill=names[use.skill]))


def read_history(
    agents: Mapping[str, Folders],
    environment: Environment,
    state: str,
    remember: bool,
    show: Callable[[int, int | None], None],
) -> History:
    file = StateFile[Mapping[str, Session]](
        f"{state}/usage.json", 1, {}, _decode, lambda each: {"sessions": each}
    )
    known: Mapping[str, Session] = {}
    with suppress(SkilldError):
        known = file.load()
    found = list(_files(agents))
    total = sum(max(0, size - (known[path].offset if path in known else 0)) for _, _, path, size in found)
    # Agents clear their old records. A call that was once seen must not turn into silence.
    sessions = {path: each for path, each in known.items() if (each.last or 0) > time.time() - _REMEMBERED}
    done, unreadable = 0, []

    def advance(size: int) -> None:
        nonlocal done
        if (done + size) // _REPORT_EVERY > done // _REPORT_EVERY:
            show(done + size, total)
        done += size

    for agent, records, path, _ in found:
        try:
            sessions[path] = read_session(agent, records, path, known.get(path), advance)
        except OSError:
            unreadable.append(agent)
    if remember:
        with suppress(SkilldError):
            file.save(sessions)
    others = []
    data = os.environ.get("XDG_DATA_HOME") or environment.path(".local/share")
    for agent in agents:
        database = registry()[agent].records
        if isinstance(database, Database) and os.path.isfile(f"{data}/{database.file}"):
            try:
                others += read_database(agent, database, f"{data}/{database.file}")
            except (sqlite3.Error, TypeError):
                unreadable.append(agent)
    return History((*sessions.values(), *others), tuple(unreadable), done)


def _files(agents: Mapping[str, Folders]) -> Iterator[tuple[str, Records, str, int]]:
    for agent, folders in agents.items():
        records = registry()[agent].records
        if isinstance(records, Records):
            for name in sorted(glob.iglob(records.pattern, root_dir=folders.home, recursive=True)):
                with suppress(OSError):
                    if os.path.isfile(path := f"{folders.home}/{name}"):
                        yield agent, records, path, os.path.getsize(path)


def _decode(content: dict[str, Any]) -> Mapping[str, Session]:
    def moment(value: Any) -> float | None:
        return None if value is None else float(value)

    return {
        path: Session(
            str(agent),
            str(identifier),
            project and expect(project, str),
            moment(first),
            moment(last),
            tuple(Use(str(skill), moment(at), str(key)) for skill, at, key in uses),
            int(damaged),
            max(0, int(offset)),
            str(edges),
        )
        for path, (agent, identifier, project, first, last, uses, damaged, offset, edges) in content[
            "sessions"
        ].items()
    }
