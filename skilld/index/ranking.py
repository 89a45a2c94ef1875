"""Ranks skills by how well they fit a text. The caller owns the connection, and commits.

The score is a form of BM25, scaled so that one threshold suits a library of any size. FTS5's own `bm25` gives
no weight to a word that half of the skills have, and so fails in a small library. So `add` works out how
strongly a skill has each term, and stores a row of terms for each strength. A row's id holds both the skill's
id and that strength, so a query reads nothing but ids.
"""

import math
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from itertools import islice, pairwise

from skilld.index.words import fold, importance, is_unspaced, stems, with_pairs

FORMAT = 2  # raise it whenever the stored rows would differ

_STRENGTHS = 32  # the rows that one skill may have
_STEP = 0.05  # what each strength adds to a term's weight
_MOST_CHARACTERS = 40_000  # that are indexed of a body
_END_CHARACTERS = 2_000  # that are read at each end of a request
_END_WORDS = 40  # that count at each end of a request

# benchmarks/suggestions.py measures these, and the weights in `add` and `importance`.
_LEAST_TO_OFFER = 0.32  # for the first skill
_LEAST_TO_FOLLOW = 0.2  # for the others
_LEAST_TO_LIST = 0.1
_SHARE_OF_POSSIBLE = 0.15  # is also enough to be listed, as no score is high in a search for common words
_SHARE_OF_BEST = 0.35
_RARE = 0.08  # a word that a smaller share of the skills use passes as a name

_BEFORE_A_NAME = (" /", " $", " use ", " using ", " skill ", " skill called ", " skill named ")
_AFTER_A_NAME = ("skill", "技能", "スキル")


def create(db: sqlite3.Connection) -> None:
    db.execute("CREATE TABLE names (id INTEGER PRIMARY KEY, name TEXT NOT NULL)")
    db.execute(
        """CREATE VIRTUAL TABLE terms
        USING fts5(words, tokenize="ascii tokenchars '_'", detail=none, columnsize=0)"""
    )


def add(db: sqlite3.Connection, rowid: int, name: str, description: str, body: str) -> None:
    """Index a skill under an id that is not in use."""
    named, described, written = (stems(text[:_MOST_CHARACTERS]) for text in (name, description, body))
    # A word counts for less in a text that is longer than usual.
    summary = _count((named, 2), (described, 1 / (0.5 + 0.5 * len(described) / 40)))
    rest = _count((written[:150], 0.3), (written, 0.5 / (0.25 + 0.75 * len(written) / 800)))
    rows = defaultdict(list)
    for term in summary | rest:
        in_summary = summary.get(term, 0)
        in_all = in_summary + rest.get(term, 0)
        weight = in_all / (in_all + 1.2) + 0.4 * in_summary / (in_summary + 1)
        rows[round(weight / _STEP) or 1].append(term)
    db.execute("INSERT INTO names VALUES (?, ?)", (rowid, _plain(name).replace(" ", "-")))
    db.executemany(
        "INSERT INTO terms (rowid, words) VALUES (?, ?)",
        [(rowid * _STRENGTHS + strength, " ".join(terms)) for strength, terms in sorted(rows.items())],
    )


def remove(db: sqlite3.Connection, rowid: int) -> None:
    db.execute("DELETE FROM names WHERE id = ?", (rowid,))
    first = rowid * _STRENGTHS
    db.execute("DELETE FROM terms WHERE rowid >= ? AND rowid < ?", (first, first + _STRENGTHS))


def rank(db: sqlite3.Connection, text: str) -> list[tuple[int, float]]:
    """Return the id and the score of each skill that is relevant to some words, the best first."""
    return _best(db, text, rare=0)


def fitting(
    db: sqlite3.Connection, text: str, is_allowed: Callable[[int], bool], most: int = 5
) -> list[tuple[int, float]]:
    """Return the allowed skills that are worth offering for a request, the best first."""
    found = (each for each in _best(db, text, _RARE) if each[1] >= _LEAST_TO_FOLLOW)
    allowed = list(islice((each for each in found if is_allowed(each[0])), most))
    return allowed if allowed and allowed[0][1] >= _LEAST_TO_OFFER else []


def _count(*texts: tuple[list[str], float]) -> dict[str, float]:
    counts: dict[str, float] = defaultdict(float)
    for words, each in texts:
        for term, times in Counter(with_pairs(words)).items():
            counts[term] += times * each
    return counts


def _best(db: sqlite3.Connection, text: str, rare: float) -> list[tuple[int, float]]:
    """Return the skills that the text names, and then those that score enough."""
    if len(text) > 2 * _END_CHARACTERS:
        text = f"{text[:_END_CHARACTERS]}\n{text[-_END_CHARACTERS:]}"
    names = db.execute("SELECT id, name FROM names").fetchall()
    scores: dict[int, float] = {}
    for passage in _passages(text):
        for rowid, score in _score(db, passage, len(names)).items():
            scores[rowid] = max(score, scores.get(rowid, 0))
    best = max(scores.values(), default=0)
    found = {rowid: score for rowid, score in scores.items() if score >= _SHARE_OF_BEST * best}
    for rowid in _named(db, names, _plain(text), rare):
        found[rowid] = scores.get(rowid, 0) + max(best, 1)
    return sorted(found.items(), key=lambda each: (-each[1], each[0]))


def _passages(text: str) -> list[list[str]]:
    """Return the words to search for. Beside a paste, the request is often the first line or the last."""
    words = stems(text)
    if len(words) <= 2 * _END_WORDS:
        return [words]
    lines = text.strip().splitlines()
    both_ends = words[:_END_WORDS] + words[-_END_WORDS:]
    return [both_ends, stems(lines[0])[:_END_WORDS], stems(lines[-1])[-_END_WORDS:]]


def _score(db: sqlite3.Connection, words: list[str], skills: int) -> dict[int, float]:
    """Return the score of each skill that has enough of the words."""
    skills = max(skills, 5)  # fewer say nothing about which words are rare
    length = sum(0.5 if is_unspaced(word) else 1 for word in set(words))
    scale = math.sqrt(length + 1) * math.log(2 * skills + 2)
    scores: dict[int, float] = defaultdict(float)
    possible = 0.0
    for term in dict.fromkeys(with_pairs(words)):
        rows = _rows_with(db, term)
        weight = importance(term) * math.log((skills + 1) / (len(rows) + 0.5)) / scale
        possible += weight
        for (row,) in rows:
            scores[row // _STRENGTHS] += row % _STRENGTHS * _STEP * weight
    least = min(_LEAST_TO_LIST, _SHARE_OF_POSSIBLE * possible)
    return {rowid: score for rowid, score in scores.items() if score >= least}


def _rows_with(db: sqlite3.Connection, term: str) -> list[tuple[int]]:
    return db.execute("SELECT rowid FROM terms WHERE terms MATCH ?", (f'"{term}"',)).fetchall()


def _plain(text: str) -> str:
    """Return the text as names are compared: folded, on one line, and without quotes or lone surrogates."""
    folded = fold(text).encode(errors="replace").decode()
    return " ".join(folded.translate(dict.fromkeys(b"\0\"'`*(", " ")).split())


def _named(db: sqlite3.Connection, names: list[tuple[int, str]], text: str, rare: float) -> list[int]:
    """Return the skill whose name is the whole text, or else those that the text names."""

    def is_no_accident(spelling: str) -> bool:
        if "-" in spelling or is_unspaced(spelling):
            return len(spelling) > 3
        words = stems(spelling)
        is_word = len(words) == 1 and " " not in spelling and importance(words[0]) == 1
        return is_word and len(_rows_with(db, words[0])) + 0.5 <= rare * len(names)

    def is_named(spelling: str) -> bool:
        signs = list(_mentions(spelling, f" {text} "))
        return any(signs) or (bool(signs) and is_no_accident(spelling))

    whole = text.replace(" ", "-")
    near = [(rowid, name) for rowid, name in names if name and name in whole]
    exact = [rowid for rowid, name in near if name == whole]
    return exact or [rowid for rowid, name in near if is_named(name) or is_named(name.replace("-", " "))]


def _mentions(name: str, text: str) -> Iterator[bool]:
    """Yield for each mention whether it has a sign that a skill is meant, as `/review` has."""
    for before, after in pairwise(text.split(name)):
        if not (_continues_a_word(before[-1:]) or _continues_a_word(after[:1]) or after.startswith("/")):
            yield before.endswith(_BEFORE_A_NAME) or after.lstrip().startswith(_AFTER_A_NAME)


def _continues_a_word(character: str) -> bool:
    return character in ("-", "_") or (character.isalnum() and not is_unspaced(character))
