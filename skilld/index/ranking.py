"""Ranks skills by how well they fit a text. The caller owns the connection, and commits."""

import math
import sqlite3
from collections.abc import Callable

from skilld.index.words import words

# Raise it whenever the stored rows would differ.
FORMAT = 1

MOST_BODY = 40_000
MOST_WORDS = 100


def create(db: sqlite3.Connection) -> None:
    db.execute("CREATE VIRTUAL TABLE texts USING fts5(name, description, body, tokenize='porter unicode61')")


def add(db: sqlite3.Connection, rowid: int, name: str, description: str, body: str) -> None:
    columns = [" ".join(words(each[:MOST_BODY])) for each in (name, description, body)]
    db.execute("INSERT INTO texts (rowid, name, description, body) VALUES (?, ?, ?, ?)", (rowid, *columns))


def remove(db: sqlite3.Connection, rowid: int) -> None:
    db.execute("DELETE FROM texts WHERE rowid = ?", (rowid,))


def rank(db: sqlite3.Connection, text: str) -> list[tuple[int, float]]:
    """Return the rowid and the score of each skill that is relevant, the best first."""
    terms = list(dict.fromkeys(words(text[:MOST_BODY])))[:MOST_WORDS]
    if not terms:
        return []
    rows = db.execute(
        "SELECT rowid, -bm25(texts, 8, 4, 1) - bm25(texts, 2, 1, 0) / 2 AS score"
        " FROM texts WHERE texts MATCH ? ORDER BY score DESC",
        (" OR ".join(f'"{term}"' for term in terms),),
    )
    return [(rowid, score / math.sqrt(len(terms))) for rowid, score in rows]


def fitting(
    db: sqlite3.Connection, text: str, is_allowed: Callable[[int], bool], most: int = 5
) -> list[tuple[int, float]]:
    """Return the allowed skills that are worth offering for a request, the best first."""
    found: list[tuple[int, float]] = []
    for rowid, score in rank(db, text):
        if len(found) == most:
            break
        if is_allowed(rowid):
            found.append((rowid, score))
    return found
