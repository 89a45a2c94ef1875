"""Keeps the index of the skills' texts current, and asks it which are similar.

It is a cache, so it is made anew whenever it is damaged.
"""

import json
import os
import sqlite3
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, suppress
from typing import NamedTuple, TypeVar

from skilld.agents import registry
from skilld.base import debugging
from skilld.base.files import make_private_folder, read_file
from skilld.base.text import decode
from skilld.index import offers, ranking
from skilld.index.similarity import Likeness
from skilld.links.store import Store
from skilld.links.survey import Library
from skilld.skills import MOST_SKILL_FILE_BYTES, SKILL_FILE, Entry, Found, Source
from skilld.skills.frontmatter import body_of, read_frontmatter
from skilld.suggest.reach import Reaches

T = TypeVar("T")
_CHANGED = "changed meanwhile"  # equals no stamp
_MOST_TO_INDEX = 300  # skills, for a mere remark


class _Row(NamedTuple):
    """A row of the table `skills`, which is known by the path of the SKILL.md."""

    digest: str
    stamp: str
    reach: str | None  # a `Reach` as JSON


def with_index(library: Library, store: Store, use: Callable[[sqlite3.Connection], T]) -> T:
    """Call `use` with a current index, and keep none of its changes. Without a usable file, use memory."""
    with suppress(sqlite3.Error, OSError):  # an agent's sandbox may allow no writing
        return with_stored_index(library, store, use)
    with suppress(sqlite3.Error), closing(offers.open_to_read(library.inputs.places.skill_index)) as stored:
        stored.execute("SELECT 1 FROM facts")  # it raises for a locked file, for which a backup would wait
        stored.backup(copy := _connect(":memory:"))
        return _use(copy, library, store, use)
    return _use(_connect(":memory:"), library, store, use)


def with_stored_index(library: Library, store: Store, use: Callable[[sqlite3.Connection], T]) -> T:
    path = library.inputs.places.skill_index
    if refusal := library.inputs.other_homes.refusal(path, os.path.realpath(path)):
        raise PermissionError(refusal.problem.message)
    try:
        return _use(_connect(_private_file(path)), library, store, use)
    except sqlite3.DatabaseError as failure:
        if not offers.is_damage(failure):
            raise
    discard(path)
    return _use(_connect(_private_file(path)), library, store, use)


def discard(path: str) -> None:
    for each in (path, f"{path}-journal"):
        with suppress(FileNotFoundError):
            os.unlink(each)


def _private_file(path: str) -> str:
    """Create the file before SQLite does, which would let others read it."""
    make_private_folder(os.path.dirname(path))
    os.close(os.open(path, os.O_RDONLY | os.O_CREAT | os.O_NONBLOCK, 0o600))
    return path


def _connect(path: str) -> sqlite3.Connection:
    return sqlite3.connect(path, timeout=30, isolation_level=None)


def _use(db: sqlite3.Connection, library: Library, store: Store, use: Callable[[sqlite3.Connection], T]) -> T:
    with closing(db):
        db.execute("BEGIN IMMEDIATE")
        if db.execute("PRAGMA user_version").fetchone() != (offers.VERSION,):
            _create(db)
        _update(db, library, store)
        db.execute("COMMIT")
        db.execute("BEGIN")
        return use(db)


def _create(db: sqlite3.Connection) -> None:
    """Make the tables. That fails in a file of another version, which then counts as damaged."""
    db.execute("CREATE TABLE facts (key TEXT PRIMARY KEY, value TEXT)")
    db.execute("CREATE TABLE skills (file BLOB UNIQUE, digest TEXT, stamp TEXT, reach TEXT)")
    ranking.create(db)
    db.execute(f"PRAGMA user_version = {offers.VERSION}")


def rowids(db: sqlite3.Connection) -> dict[str, int]:
    """Return the rowid of each indexed skill, by the path of its SKILL.md."""
    return {os.fsdecode(file): rowid for rowid, file in db.execute("SELECT rowid, file FROM skills")}


@debugging.step("update the index")
def _update(db: sqlite3.Connection, library: Library, store: Store) -> None:
    """Write only what differs, so that the file of an idle library stays as it is."""
    reaches, ids = Reaches(library), rowids(db)
    stored = {
        rowid: _Row(*row) for rowid, *row in db.execute("SELECT rowid, digest, stamp, reach FROM skills")
    }
    skills: list[Source | Found] = [*library.with_plugins().sources.all, *library.found]
    for skill in skills:
        file, digest = f"{skill.path}/{SKILL_FILE}", library.readings[skill.path].digest
        stamp = ",".join(_stamp(each, library) for each in offers.deciding_files(file))
        old = stored.pop(rowid := ids.get(file), None)
        was_offered = bool(old and old.reach and old[:2] == (digest, stamp) and _CHANGED not in stamp)
        reach = reaches.of(skill, was_offered) if isinstance(skill, Source) else None
        if (row := _Row(digest, stamp, reach and json.dumps(reach))) == old:
            continue
        added = db.execute(
            "REPLACE INTO skills (rowid, file, digest, stamp, reach) VALUES (?, ?, ?, ?, ?)",
            (rowid, os.fsencode(file), *row),
        )
        if old is None or old.digest != row.digest:
            if old:
                ranking.remove(db, ids[file])
            ranking.add(db, added.lastrowid or 0, skill.name, skill.description, _body(skill))
    for rowid in stored:
        db.execute("DELETE FROM skills WHERE rowid = ?", (rowid,))
        ranking.remove(db, rowid)
    watched = (path for worktrees in reaches.worktrees.values() for path in worktrees.read)
    _set_fact(db, "inputs", {path: _stamp(path, library) for path in (*_inputs(library, store), *watched)})
    hooks = {name: each.hook for name, each in registry().items() if each.hook}
    _set_fact(db, "readers", {name: "" for name, hook in hooks.items() if hook.reads})
    for name, hook in hooks.items():
        _set_fact(db, f"switches of {name}", hook.project_switches)


def _inputs(library: Library, store: Store) -> Iterator[str]:
    """Yield the files after whose change the hook must not trust the index. Every pass keeps `readings`."""
    inputs = library.inputs
    yield from (inputs.places.config, inputs.places.policy, store.machine.path, store.readings.path)
    yield from (scan.root.path for scan in library.scans if not scan.hangs)
    yield from library.plugins.records(inputs.agents, inputs.policy.shared_plugins)
    for agent in inputs.machine.suggesting:
        if folders := inputs.agents.get(agent):
            yield from (f"{folders.home}/settings.json", f"{folders.home}/config.toml")


def _stamp(path: str, library: Library) -> str:
    """Return the file's stamp, unless it has changed since the library was read."""
    stamp = offers.stamp_of(path)
    return _CHANGED if stamp and library.began_ns <= int(stamp.split()[0]) <= time.time_ns() else stamp


def _set_fact(db: sqlite3.Connection, key: str, value: Mapping[str, str]) -> None:
    if offers.fact(db, key) != value:
        db.execute("REPLACE INTO facts VALUES (?, ?)", (key, json.dumps(value)))


def _body(skill: Source | Found) -> str:
    with suppress(OSError):  # it has just gone, and the next update will see that
        return body_of(decode(read_file(f"{skill.path}/{SKILL_FILE}", MOST_SKILL_FILE_BYTES)))
    return ""


def _indexed(db: sqlite3.Connection, library: Library) -> dict[int, Entry]:
    """Return the sources by their ids. A shadowed one is left out, as its name already tells of its twin."""
    ids, entries = rowids(db), library.with_plugins().sources.entries
    return {ids[f"{each.source.path}/{SKILL_FILE}"]: each for each in entries if not each.shadowed_by}


def similar_groups(library: Library, store: Store) -> list[list[Entry]]:
    """Return the groups of similar sources, the closest first."""

    def find(db: sqlite3.Connection) -> list[list[Entry]]:
        entries = _indexed(db, library)
        return [[entries[rowid] for rowid in group] for group in Likeness(db, set(entries)).groups()]

    return with_index(library, store, find)


def similar_to_drafts(library: Library, store: Store, drafts: Mapping[str, str]) -> dict[str, list[str]]:
    """Take the folders of new skills by their names, and return the names of the sources similar to each.

    A large library that has no index yet gets no answer, as making one takes seconds.
    """
    is_large = len(library.with_plugins().sources.entries) > _MOST_TO_INDEX
    if is_large and not os.path.exists(library.inputs.places.skill_index):
        return {}

    def find(db: sqlite3.Connection) -> dict[str, list[str]]:
        names = {rowid: each.source.name for rowid, each in _indexed(db, library).items()}
        new = dict(enumerate(drafts, max(rowids(db).values(), default=0) + 1))
        for rowid, name in new.items():
            content = read_file(f"{drafts[name]}/{SKILL_FILE}", MOST_SKILL_FILE_BYTES)
            description = read_frontmatter(content).text("description")
            ranking.add(db, rowid, name, description, body_of(decode(content)))
        likeness = Likeness(db, {*names, *new})
        return {
            name: [names[other] for _, other in likeness.similar_to(rowid) if other in names]
            for rowid, name in new.items()
        }

    return with_index(library, store, find)
