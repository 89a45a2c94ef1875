"""Asks the index which skills are about the same thing."""

import os
import sqlite3
from collections.abc import Mapping

from skilld.base.files import read_file
from skilld.base.text import decode
from skilld.index import ranking
from skilld.index.similarity import Likeness
from skilld.links.store import Store
from skilld.links.survey import Library
from skilld.skills import MOST_SKILL_FILE_BYTES, SKILL_FILE, Entry
from skilld.skills.frontmatter import body_of, read_frontmatter
from skilld.suggest.indexing import rowids, with_index

_MOST_TO_INDEX = 300  # skills, for a mere remark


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
