"""Ranks skills by how well they fit a text. The caller owns the connection, and commits.

The score is a form of BM25, scaled so that it means about the same in any library. FTS5's own `bm25` gives
no weight to a word that half of the skills have, and so fails in a small library. So `add` works out how
strongly a skill has each word, and stores in `words` a row for each strength. `prose` has the words in their
order, to find those that stand together. A row's id holds both the skill's id and a strength, so a query
reads nothing but ids.
"""

import math
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from itertools import islice, pairwise

from skilld.index.words import fold, importance, is_unspaced, stems

FORMAT = 3  # raise it whenever the stored rows would differ

_STRENGTHS = 128  # the ids that one skill has for its rows
_STEP = 0.05  # what each strength adds to a word's weight
_MOST_CHARACTERS = 40_000  # that are indexed of a body
_END_CHARACTERS = 2_000  # that are read at each end of a request
_END_WORDS = 40  # that count at each end of a request

# benchmarks/suggestions.py measures these, and the weights in `add`, `_score`, `_matches` and `importance`.
_LEAST_TO_OFFER = 0.93  # for the first skill, in a library of up to 100
_LEAST_TO_FOLLOW = 0.4  # for the others
_LEAST_TO_LIST = 0.1
_SHARE_OF_POSSIBLE = 0.15  # is also enough to be listed, as no score is high in a search for common words
_SHARE_OF_BEST = 0.25
_PAIR_IN_SUMMARY, _PAIR_IN_BODY = 12, 7  # the strengths of the two rows in `prose`
_GAPS = {0: 0.7, 5: 1}  # what a pair counts if at most so many words stand between its two
_RARE = 0.08  # a word that a smaller share of the skills use passes as a name

_BEFORE_A_NAME = (" /", " $", " use ", " using ", " skill ", " skill called ", " skill named ")
_AFTER_A_NAME = ("skill", "技能", "スキル")


def create(db: sqlite3.Connection) -> None:
    db.execute("CREATE TABLE names (id INTEGER PRIMARY KEY, name TEXT NOT NULL)")
    db.execute("CREATE VIRTUAL TABLE words USING fts5(stems, tokenize=ascii, columnsize=0, detail=none)")
    db.execute("CREATE VIRTUAL TABLE prose USING fts5(stems, tokenize=ascii, columnsize=0)")


def add(db: sqlite3.Connection, rowid: int, name: str, description: str, body: str) -> None:
    """Index a skill under an id that is not in use."""
    fenced = body[:_MOST_CHARACTERS].split("```")
    texts = (name, description, " ".join(fenced[::2]), " ".join(fenced[1::2]))
    named, described, prose, code = (stems(text[:_MOST_CHARACTERS]) for text in texts)
    summary, written = Counter(named * 3 + described), Counter(prose + code)
    # A word counts for less in a body that is longer than usual.
    each = 1 / (0.3 + 0.7 * written.total() / 800)
    rows = defaultdict(list)
    for word in {**summary, **written}:
        in_summary = summary.get(word, 0)
        in_all = in_summary + written.get(word, 0) * each
        weight = in_all / (in_all + 1.1) + 4.5 * in_summary / (in_summary + 12)
        rows[round(weight / _STEP) or 1].append(word)
    db.execute("INSERT INTO names VALUES (?, ?)", (rowid, _plain(name).replace(" ", "-")))
    in_order = {_PAIR_IN_SUMMARY: named + described, _PAIR_IN_BODY: prose}
    for table, by_strength in ("words", rows), ("prose", in_order):
        db.executemany(
            f"INSERT INTO {table} (rowid, stems) VALUES (?, ?)",
            [(rowid * _STRENGTHS + strength, " ".join(row)) for strength, row in sorted(by_strength.items())],
        )


def remove(db: sqlite3.Connection, rowid: int) -> None:
    db.execute("DELETE FROM names WHERE id = ?", (rowid,))
    first = rowid * _STRENGTHS
    for table in "words", "prose":
        db.execute(f"DELETE FROM {table} WHERE rowid >= ? AND rowid < ?", (first, first + _STRENGTHS))


def weighty_words(db: sqlite3.Connection, least: float) -> dict[int, dict[str, float]]:
    """Return, for each skill, the words that have at least this weight in it, with their weights."""
    skills: dict[int, dict[str, float]] = defaultdict(dict)
    query = "SELECT rowid, stems FROM words WHERE rowid % ? >= ?"
    for row, words in db.execute(query, (_STRENGTHS, round(least / _STEP))):
        skills[row // _STRENGTHS] |= dict.fromkeys(words.split(), row % _STRENGTHS * _STEP)
    return skills


def rank(db: sqlite3.Connection, text: str) -> list[tuple[int, float]]:
    """Return the id and the score of each skill that is relevant to some words, the best first."""
    return _best(db, text, rare=0)


def fitting(
    db: sqlite3.Connection, text: str, is_allowed: Callable[[int], bool], most: int = 5
) -> list[tuple[int, float]]:
    """Return the allowed skills that are worth offering for a request, the best first."""
    found = (each for each in _best(db, text, _RARE) if each[1] >= _LEAST_TO_FOLLOW)
    allowed = list(islice((each for each in found if is_allowed(each[0])), most))
    return allowed if allowed and allowed[0][1] >= _least_to_offer(db) else []


def _least_to_offer(db: sqlite3.Connection) -> float:
    """Ask for more in a large library, where some skill is more likely to fit by chance."""
    (skills,) = db.execute("SELECT count(*) FROM names").fetchone()
    return _LEAST_TO_OFFER * math.pow(max(skills / 100, 1), 0.07)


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
        found[rowid] = scores.get(rowid, 0) + max(best, 1, _least_to_offer(db))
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
    length = sum(0.25 if is_unspaced(word) else 1 for word in set(words))
    scale = max(length, 1) ** 0.37 * math.log(skills + 2)
    scores: dict[int, float] = defaultdict(float)
    possible = 0.0
    for weights, share in _matches(db, words, skills):
        # A skill that only mentions a word does less to make it common than one that is about it.
        holders = min(len(weights) / 2 + sum(weights.values()) / 4, skills)
        worth = share * math.log((skills + 1) / (holders + 0.5)) / scale
        possible += worth
        for rowid, weight in weights.items():
            scores[rowid] += weight * worth
    least = min(_LEAST_TO_LIST, _SHARE_OF_POSSIBLE * possible)
    return {rowid: score for rowid, score in scores.items() if score >= least}


def _matches(
    db: sqlite3.Connection, words: list[str], skills: int
) -> Iterator[tuple[dict[int, float], float]]:
    """Yield the skills' weights for each word and each two neighbours, with how much that match counts."""
    holders: dict[str, int] = {}
    pairs = set()
    for place, word in enumerate(words):
        early = (1 + place / 8) ** -0.35  # a request tends to open with its subject
        if word not in holders:
            weights = _weights(db, "words", f'"{word}"')
            holders[word] = len(weights)
            yield weights, early * importance(word)
        one, other = sorted((words[max(place - 1, 0)], word))
        # To compare the places of two words that nearly all of a large library has is slow, and tells little.
        is_slow = min(holders[one], holders[other]) > max(0.95 * skills, 100)
        if one != other and (one, other) not in pairs and not is_slow:
            pairs.add((one, other))
            pair = early * max(importance(one), importance(other))
            for gap, share in _GAPS.items():
                yield _weights(db, "prose", f'NEAR("{one}" "{other}", {gap})'), share * pair


def _weights(db: sqlite3.Connection, table: str, query: str) -> dict[int, float]:
    """Return how strongly each skill matches."""
    weights: dict[int, float] = defaultdict(float)
    for (row,) in db.execute(f"SELECT rowid FROM {table} WHERE {table} MATCH ?", (query,)):
        weights[row // _STRENGTHS] += row % _STRENGTHS * _STEP
    return weights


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
        return is_word and len(_weights(db, "words", f'"{words[0]}"')) + 0.5 <= rare * len(names)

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
