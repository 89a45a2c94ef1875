"""Measures how often `search` and `suggest` find the skill that a request is labelled with.

Usage: python -m benchmarks.suggestions CLONE... --fillers CLONE... --ordinary CLONE...

It runs plain BM25 beside skilld's ranking, and prints a table for each size of library.
docs/reference/accuracy.md has the method.
"""

import argparse
import hashlib
import json
import math
import re
import sqlite3
import subprocess
from collections.abc import Iterable, Iterator
from pathlib import Path
from statistics import mean
from typing import Any, NamedTuple

from skilld.index import ranking
from skilld.skills import SKILL_FILE
from skilld.skills.frontmatter import read_frontmatter

POOL = 1000
MOST_REQUESTS = 400  # of one collection or history
SILENT_SHARE = 0.8


class Skill(NamedTuple):
    collection: str
    name: str
    description: str
    body: str
    requests: list[str]


class Outcome(NamedTuple):
    """What each method did with one request. The first three say whether it found the right skill."""

    baseline: bool
    rank: bool
    fitting: bool
    baseline_score: float
    offered: int


def digest(text: str) -> bytes:
    return hashlib.sha256(text.encode(errors="replace")).digest()


def sample(texts: Iterable[str]) -> list[str]:
    return sorted(set(texts), key=digest)[:MOST_REQUESTS]


def is_positive(case: dict[str, Any], name: str) -> bool:
    """Tell whether the author wants this skill for the case. Each collection has its own way to say no."""
    return (
        case.get("should_trigger", True) is True
        and case.get("expect", "trigger") == "trigger"
        and case.get("expected_skill", name) == name
        and not re.search(r"\bneg(ative)?\b|\bnot?-trigger", f"{case.get('id')} {case.get('name')}")
    )


def labelled_requests(folder: Path, name: str) -> Iterator[str]:
    for path in folder.glob("evals/*.json"):
        data = json.loads(path.read_bytes())
        lists = [data] if isinstance(data, list) else [v for v in data.values() if isinstance(v, list)]
        for case in (case for cases in lists for case in cases):
            if isinstance(case, dict) and is_positive(case, name):
                yield from [case[key] for key in ("prompt", "query", "question", "q") if case.get(key)][:1]


def read_skills(clone: Path, labelled: bool) -> Iterator[Skill]:
    for path in sorted(clone.rglob(SKILL_FILE)):
        data = path.read_bytes()
        front = read_frontmatter(data)
        if description := front.text("description"):
            name = front.text("name") or path.parent.name
            body = data.decode(errors="replace").partition("\n---")[2]
            requests = list(labelled_requests(path.parent, name)) if labelled else []
            yield Skill(clone.name, name, description, body, requests)


def build_pool(clones: list[Path], fillers: list[Path]) -> list[Skill]:
    """Return the labelled skills and enough others, in a fixed random order. A name counts once."""
    labelled = [skill for clone in clones for skill in read_skills(clone, labelled=True)]
    others = [skill for clone in fillers for skill in read_skills(clone, labelled=False)]
    by_name: dict[str, Skill] = {}
    for skill in labelled + sorted(others, key=lambda skill: digest(f"filler {skill.name}")):
        by_name.setdefault(skill.name, skill)
    pool = list(by_name.values())[:POOL]
    if len(pool) < POOL:
        raise SystemExit(f"The clones have only {len(pool)} skills. Add fillers, to reach {POOL}.")
    chosen = {
        clone.name: sample(text for each in pool if each.collection == clone.name for text in each.requests)
        for clone in clones
    }
    return [
        skill._replace(requests=sorted(set(skill.requests).intersection(chosen.get(skill.collection, []))))
        for skill in sorted(pool, key=lambda skill: digest(skill.name))
    ]


def commit_messages(clone: Path, fewest_words: int, most_words: int) -> list[str]:
    log = subprocess.check_output(["git", "-C", clone, "log", "--no-merges", "-z", "--format=%B"])
    text = re.sub(r"(?im)^[a-z-]+-by: .*$", "", log.decode(errors="replace"))
    return sample(
        each.strip() for each in text.split("\0") if fewest_words <= len(each.split()) <= most_words
    )


def index(library: list[Skill]) -> sqlite3.Connection:
    db = sqlite3.connect(":memory:")
    db.execute("CREATE VIRTUAL TABLE plain USING fts5(name, description, body, tokenize='porter unicode61')")
    ranking.create(db)
    for rowid, skill in enumerate(library):
        row = (rowid, skill.name, skill.description, skill.body)
        db.execute("INSERT INTO plain (rowid, name, description, body) VALUES (?, ?, ?, ?)", row)
        ranking.add(db, *row)
    db.commit()
    return db


def baseline(db: sqlite3.Connection, text: str) -> list[tuple[int, float]]:
    words = sorted(set(re.findall(r"[^\W_]+", text.lower())))
    rows = db.execute(
        "SELECT rowid, -bm25(plain, 8, 4, 1) - bm25(plain, 2, 1, 0) / 2 AS score"
        " FROM plain WHERE plain MATCH ? ORDER BY score DESC LIMIT 5",
        [" OR ".join(f'"{word}"' for word in words or [""])],
    )
    return [(rowid, score / math.sqrt(len(words))) for rowid, score in rows]


def ask(db: sqlite3.Connection, text: str, right: int | None) -> Outcome:
    plain = dict(baseline(db, text))
    ranked = dict(ranking.rank(db, text)[:5])
    offered = dict(ranking.fitting(db, text, lambda _: True))
    best = max(plain.values(), default=0)
    return Outcome(right in plain, right in ranked, right in offered, best, len(offered))


def measure(pool: list[Skill], size: int, ordinary: list[str], short: list[str]) -> None:
    """Cut the pool into libraries of this size. Ask each for its own skills, and its share of the rest."""
    count = len(pool) // size
    labelled: dict[str, list[Outcome]] = {}
    unlabelled: list[Outcome] = []
    brief: list[Outcome] = []
    for number in range(count):
        library = pool[number * size : (number + 1) * size]
        db = index(library)
        for rowid, skill in enumerate(library):
            for text in skill.requests:
                labelled.setdefault(skill.collection, []).append(ask(db, text, rowid))
        unlabelled += [ask(db, text, None) for text in ordinary[number::count]]
        brief += [ask(db, text, None) for text in short[number::count]]
        db.close()
    print(f"\n{f'Libraries of {size}':44}requests   first five: BM25, skilld   offered: BM25, skilld")
    report(labelled, unlabelled, brief)


def report(labelled: dict[str, list[Outcome]], ordinary: list[Outcome], short: list[Outcome]) -> None:
    def threshold(share: float) -> float:
        return sorted(each.baseline_score for each in ordinary)[math.ceil(share * len(ordinary)) - 1]

    def kept(outcomes: list[Outcome], least: float) -> float:
        return mean(each.baseline and each.baseline_score > least for each in outcomes)

    least = threshold(SILENT_SHARE)
    rows = {
        name: [
            mean(each.baseline for each in outcomes),
            mean(each.rank for each in outcomes),
            kept(outcomes, least),
            mean(each.fitting for each in outcomes),
        ]
        for name, outcomes in sorted(labelled.items())
    }
    rows["mean"] = [mean(column) for column in zip(*rows.values(), strict=True)]
    everything = [each for outcomes in labelled.values() for each in outcomes]
    for name, row in rows.items():
        print(f"{name:44}{len(labelled.get(name, everything)):8}", *(f"{share:12.1%}" for share in row))
    for name, outcomes in ("ordinary", ordinary), ("short", short):
        plain = mean(each.baseline_score <= least for each in outcomes)
        ours = mean(not each.offered for each in outcomes)
        print(f"Silent on {len(outcomes)} {name} requests: BM25 {plain:.1%}, skilld {ours:.1%}")
    equal = threshold(mean(not each.offered for each in ordinary))
    print(
        f"BM25, when as silent as skilld, offers {mean(kept(each, equal) for each in labelled.values()):.1%}"
    )
    print(f"Skills in an offer: {mean(each.offered for each in everything if each.offered):.1f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    clones: dict[str, Any] = {"metavar": "CLONE", "nargs": "+", "type": lambda path: Path(path).resolve()}
    parser.add_argument("clones", help="collections whose skills have evals/*.json", **clones)
    parser.add_argument("--fillers", required=True, help="collections that fill the pool", **clones)
    parser.add_argument("--ordinary", required=True, help="their commit messages need no skill", **clones)
    parser.add_argument("--sizes", nargs="+", type=int, default=[POOL, 60, 20, 5], help="of the libraries")
    options = parser.parse_args()
    pool = build_pool(options.clones, options.fillers)
    ordinary = [text for clone in options.ordinary for text in commit_messages(clone, 15, 60)]
    short = [text for clone in options.ordinary for text in commit_messages(clone, 2, 14)]
    for size in options.sizes:
        measure(pool, size, ordinary, short)


if __name__ == "__main__":
    main()
