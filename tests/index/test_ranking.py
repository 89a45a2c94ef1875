import itertools
import sqlite3
import subprocess
import sys
from contextlib import closing
from functools import cache

import pytest

from skilld.index import ranking

SKILLS = [
    (
        "pptx",
        "Builds presentations and pitch decks.",
        "Make the slides from an outline. Each slide has notes.",
    ),
    ("xlsx", "Edits Excel spreadsheets and their formulas.", "Open the workbook, then add a pivot table."),
    ("code-review-excellence", "Teaches excellent code review.", "Good review of code is kind. " * 9),
    ("code-review", "Looks over a pull request.", ""),
    ("review", "Judges a manuscript.", "Write a review for the editor."),
    ("resume", "Rédige un résumé pour une candidature.", ""),
    ("db-tuning", "优化数据库查询和索引。", "分析慢查询日志。"),
    ("minutes", "会議の議事録を作成します。", "決定事項をまとめてください。"),
    ("周报助手", "汇总进展。", ""),
    ("Release Notes", "Tells customers what is new.", ""),
    ("help", "Explains the basics.", ""),
    ("pandoc", "Converts documents.", ""),
]
TOPICS = ["kafka", "redis", "django", "swift", "helm", "figma", "stripe", "unity", "spark", "nginx"]
FILLERS = [
    (f"{a}-{b}-{c}", f"Connects {a} to {b} and {c}.", f"Review the code, and test each file of {a}.")
    for a, b, c in itertools.product(TOPICS, repeat=3)
]
NAMES = [name for name, _, _ in SKILLS + FILLERS]
PASTE = "".join(f"{number} worker{number} reached checkpoint{number}\n" for number in range(30_000))
BUSY = "Connect kafka to redis and django, then stripe to helm and nginx. {}"


def index(skills, path=":memory:"):
    db = sqlite3.connect(path)
    ranking.create(db)
    for rowid, skill in enumerate(skills):
        ranking.add(db, rowid, *skill)
    db.commit()
    return db


@cache
def library(size=60):
    return index((SKILLS + FILLERS)[:size])


def ranked(db, text):
    return [NAMES[rowid] for rowid, _ in ranking.rank(db, text)]


def offered(db, text, is_allowed=lambda _: True):
    return [NAMES[rowid] for rowid, _ in ranking.fitting(db, text, is_allowed)]


@pytest.mark.parametrize("size", [20, 60, 1000])
@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("excel", ["xlsx"]),
        ("make slides", ["pptx"]),
        ("pivot", ["xlsx"]),
        ("Could you turn this outline into a pitch deck?", ["pptx"]),
        ("redige", ["resume"]),
        ("数据库", ["db-tuning"]),
        ("議事録", ["minutes"]),
        ("sourdough", []),
        ("the", []),
        ("", []),
    ],
)
def test_a_search_gives_only_what_is_relevant(size, text, expected):
    assert ranked(library(size), text) == expected


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("code-review", "code-review"),
        (" Code Review ", "code-review"),
        ("review", "review"),
        ("release-notes", "Release Notes"),
        ("help", "help"),
    ],
)
def test_an_exact_name_comes_first(text, name):
    assert ranked(library(), text)[0] == name


@pytest.mark.parametrize("text", ["solar panel", "panel solar"])
@pytest.mark.parametrize("form", [("", "{}", ""), ("", "", "{}")], ids=["description", "body"])
def test_words_count_for_more_the_closer_they_stand(form, text):
    words = TOPICS[:8]
    texts = [" ".join(["solar", *words[:gap], "panel", *words[gap:]]) for gap in (8, 3, 0)]
    with closing(index([[part.format(each) for part in form] for each in texts] + FILLERS[:20])) as db:
        assert [rowid for rowid, _ in ranking.rank(db, text)] == [2, 1, 0]


@pytest.mark.parametrize(("text", "compared"), [("test file", False), ("test helm", True)])
def test_places_are_not_compared_for_words_that_all_of_a_large_library_has(text, compared):
    statements = []
    with closing(index(FILLERS[:200])) as db:
        db.set_trace_callback(statements.append)
        assert ranking.rank(db, text) != []
    assert any("NEAR" in each for each in statements) is compared


def test_the_opening_of_a_request_counts_for_more():
    assert ranked(library(), "formulas, and perhaps later today decks") == ["xlsx", "pptx"]
    assert ranked(library(), "decks, and perhaps later today formulas") == ["pptx", "xlsx"]


def test_code_in_a_body_is_searched_too():
    with closing(index([("media", "Cuts clips.", "Run:\n```sh\nffmpeg -i in.mov\n```\n")])) as db:
        assert ranking.rank(db, "ffmpeg") != []


def test_a_word_that_most_skills_have_is_still_found():
    assert len(ranked(library(), "file")) == 60 - len(SKILLS)


@pytest.mark.parametrize("size", [1, 5, 20, 60, 1000])
@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("I need slides for a pitch deck by Monday", ["pptx"]),
        ("Rename the variable, and add a note about why the loop ends early", []),
        ("fix the error in this file", []),
        ("sounds good, go ahead", []),
        ("続けてください", []),
    ],
)
def test_only_a_skill_that_fits_is_offered_at_any_size(size, text, expected):
    assert offered(library(size), text) == expected


@pytest.mark.parametrize(
    ("text", "name"),
    [("帮我优化一下数据库的慢查询", "db-tuning"), ("今日の会議の議事録を作成して", "minutes")],
)
def test_a_request_without_spaces_finds_its_skill(text, name):
    assert offered(library(), text) == [name]


@pytest.mark.parametrize(
    ("words", "name", "comes"),
    [
        ("/review", "review", True),
        ("$review it", "review", True),
        ("Try the `review` skill.", "review", True),
        ("Use review.", "review", True),
        ("用review技能", "review", True),
        ("Then review it.", "review", False),
        ("See docs/review and /review/old.", "review", False),
        ("/reviewer", "review", False),
        ("Please help.", "help", False),
        ("Then Code-Review.", "code-review", True),
        ("用code-review检查", "code-review", True),
        ("Try the code review skill.", "code-review", True),
        ("Try code-review-excellence.", "code-review", False),
        ("Try the release notes skill.", "Release Notes", True),
        ("请用周报助手写", "周报助手", True),
        ("Finish with pandoc.", "pandoc", True),
    ],
)
def test_a_named_skill_comes_though_others_fit_better(words, name, comes):
    assert (name in offered(library(1000), BUSY.format(words))) is comes


@pytest.mark.parametrize("size", [20, 1000])
@pytest.mark.parametrize("text", ["a spreadsheet with a pivot", "fix the bug in my excel formula"])
def test_a_short_request_needs_few_telling_words(size, text):
    assert offered(library(size), text) == ["xlsx"]


def test_a_skill_that_is_not_allowed_is_not_offered_even_if_named():
    assert offered(library(), "/pptx") == ["pptx"]
    assert offered(library(), "/pptx", lambda rowid: NAMES[rowid] != "pptx") == []


def test_permission_is_asked_from_the_best_down_and_no_further_than_needed():
    db, text, asked = library(1000), "connect kafka to redis and django", []

    def is_allowed(rowid):
        asked.append(rowid)
        return len(asked) > 1

    found = ranking.fitting(db, text, is_allowed, most=2)

    best = ranking.rank(db, text)
    assert asked == [rowid for rowid, _ in best[:3]]
    assert found == best[1:3]


@pytest.mark.parametrize("form", ["{request}\n{paste}", "{paste}\n{request}\n"])
def test_a_request_is_found_at_either_end_of_a_paste_with_few_queries(form):
    text = form.format(request="Put this into an Excel spreadsheet", paste=PASTE)
    statements = []
    with closing(index(SKILLS)) as db:
        db.set_trace_callback(statements.append)
        assert offered(db, text) == ["xlsx"]
    assert sum("MATCH" in each for each in statements) < 400


@pytest.mark.parametrize(
    "noise", ['"', "NOT", "AND (", "NEAR(", "*", "^", "words:", "{} : -", "'; --", "\0", "\udcff\ud800"]
)
def test_odd_characters_are_only_text(noise):
    with closing(index([(f"xlsx{noise}", f"{noise} Excel", noise), (noise, noise, noise)])) as db:
        assert [rowid for rowid, _ in ranking.rank(db, f"{noise} excel {noise}")][:1] == [0]


def test_a_huge_body_takes_little_room():
    with closing(index([("logs", "Reads logs.", PASTE * 3)])) as db:
        assert ranking.rank(db, "checkpoint7") != []
        assert len(db.serialize()) < 500_000


def test_a_removed_skill_leaves_no_trace_and_its_id_can_be_used_again():
    text = "/xlsx excel slides review"
    with closing(index(SKILLS)) as db, closing(index([SKILLS[0], FILLERS[0], *SKILLS[2:]])) as fresh:
        ranking.remove(db, 1)
        assert "xlsx" not in ranked(db, text)
        ranking.add(db, 1, *FILLERS[0])
        assert ranking.rank(db, text) == ranking.rank(fresh, text) != []


def test_an_empty_library_offers_nothing():
    assert offered(library(0), "make slides") == []


def test_a_read_only_index_answers(tmp_path):
    index(SKILLS, tmp_path / "index").close()
    with closing(sqlite3.connect(f"file:{tmp_path}/index?mode=ro", uri=True)) as db:
        db.execute("PRAGMA query_only = ON")
        assert offered(db, "an Excel spreadsheet") == ["xlsx"]


def test_the_ranking_imports_no_other_part_of_skilld_and_no_typing():
    code = "import sys; old = set(sys.modules); import skilld.index.ranking; print(*set(sys.modules) - old)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "typing" not in loaded
    assert {name.split(".")[1] for name in loaded if name.startswith("skilld.")} == {"index"}
