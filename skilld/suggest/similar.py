"""Asks the index which skills are about the same thing."""

import sqlite3

from skilld.index.similarity import Likeness
from skilld.links.store import Store
from skilld.links.survey import Library
from skilld.skills import SKILL_FILE, Entry
from skilld.suggest.indexing import rowids, with_index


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
