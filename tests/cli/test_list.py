"""`list` on a terminal, and its answers to "what can go?"."""

import os
import re
import sqlite3

import pytest

from skilld.index import ranking
from skilld.index.similarity import Likeness
from tests.support.records import claude_session, jsonl
from tests.support.terminal import on_terminal

SKILLS = {
    "tdd": "Test-driven development with a red, green and refactor loop. Build new features test first.",
    "test-driven-development": "Use when building a feature: write the test first, and watch it fail.",
    "pdf": "Merge and split PDF files.",
    "slides": "Make a deck for a talk.",
}


@pytest.fixture
def four(home):
    home.configure("lib managed = true")
    for name, description in SKILLS.items():
        os.utime(home.skill(f"lib/{name}", description=description) / "SKILL.md", (1e9, 1e9))
    home.sync()
    return home


def screen(home, *arguments):
    return on_terminal(home, "list", *arguments, env={"COLUMNS": "100", "NO_COLOR": "1"})[1].splitlines()


def names(home, *arguments):
    return [each["name"] for each in home.json("list", *arguments)["skills"]]


def test_column_appears_only_when_it_tells_rows_apart(four):
    four.configure("lib managed = true", "empty")
    (four / "empty").mkdir(exist_ok=True)
    assert screen(four)[0].split() == ["NAME", "DESCRIPTION"]
    assert four.run("list").stdout.split()[:4] == ["NAME", "STATE", "ROOT", "DESCRIPTION"]
    assert screen(four, "-v")[0].split() == ["NAME", "STATE", "ROOT", "DESCRIPTION"]
    four.run("disable", "pdf")
    four.skill("empty/other")
    shown = screen(four)
    assert shown[0].split() == ["NAME", "STATE", "FROM", "DESCRIPTION"]
    assert "effective" not in "".join(shown)
    assert screen(four, "pdf")[-1] == "Its state: disabled."
    four.skill(f"lib/{'long-' * 12}name", description="漢字 " * 60)
    shown = screen(four)
    for description in (*SKILLS.values(), "漢字 " * 7):
        assert description[:20] in "\n".join(shown)
    assert max(len(line) + len(re.findall("[漢字]", line)) for line in shown) == 100


def test_without_evidence_of_use_it_says_so_and_prints_no_zero(four):
    four.write(".pi/agent/sessions/p/one.jsonl", jsonl({"timestamp": "2026-01-01T00:00:00Z"}))
    for flags in (["--unused"], ["--sort", "calls"], ["--sort", "last-used"]):
        result = four.run("list", *flags)
        assert "It is not known which skills are used" in result.stderr
        assert not re.search(r"CALLS|\b0\b|none", result.stdout + result.stderr)
    assert names(four, "--unused") == []
    assert {each["calls"] for each in four.json("list", "--sort", "calls")["skills"]} == {None}


def test_what_could_go_comes_first(four):
    claude_session(four, "old", 90, "shop", "slides", "pdf")
    claude_session(four, "older", 100, "shop", "slides")
    claude_session(four, "new", 1, "shop", "pdf", "tdd")
    claude_session(four, "newer", 0.5, "shop", "pdf")
    long = "test-driven-development"
    assert names(four, "--sort", "tokens") == ["tdd", long, "pdf", "slides"]
    assert names(four, "--sort", "calls") == [long, "tdd", "slides", "pdf"]
    assert names(four, "--sort", "last-used") == [long, "slides", "tdd", "pdf"]
    assert names(four, "--unused") == [long, "slides"]
    assert names(four, "--unused", "s*") == ["slides"]
    result = four.run("list", "--unused")
    assert re.search(r"slides .* 2 +90 d ago", result.stdout)
    assert "Claude Code: counted in 4 conversations" in result.stderr
    assert "no records of Codex" in result.stderr

    audited = four.json("slim", "audit", "--no-write")["inventory"]["skills"]
    listed = four.json("list", "--sort", "tokens")["skills"]
    assert {each["name"]: each["tokens"] for each in listed} == {
        each["name"]: each["currentStartupTokens"] for each in audited
    }
    four.run("enable", "tdd", "--on-demand")
    four.run("disable", long, "--agent", "claude")
    assert names(four, "--sort", "tokens")[-1] == "tdd"
    assert names(four, "--unused") == ["slides"]


def test_new_skill_is_not_called_unused(four):
    claude_session(four, "old", 90, "shop", "pdf")
    claude_session(four, "new", 1, "shop", "pdf", "tdd", "slides")
    os.utime(four.skill("shop/recipes") / "SKILL.md", (1e9, 1e9))
    four.run("install", four / "shop", "recipes", "--yes")
    four.skill("lib/by-hand")
    assert names(four, "--unused") == ["test-driven-development"]
    assert "and so left out: by-hand and recipes." in four.run("list", "--unused").stderr


def test_similar_skills_are_grouped(four):
    four.skill("lib/z-copy", name="pdf", description=SKILLS["pdf"])
    grouped = {each["name"]: each["group"] for each in four.json("list", "--similar")["skills"]}
    assert grouped == {"tdd": 1, "test-driven-development": 1}
    assert names(four, "--similar", "tdd") == list(grouped)
    assert four.run("list", "--similar", "slides").stderr == "No similar skills were found.\n"
    assert "cannot go with" in four.run("list", "--similar", "--matrix", code=2).stderr


def test_skill_is_compared_with_few_others_even_if_all_are_alike(monkeypatch):
    db, compared, between = sqlite3.connect(":memory:"), [], Likeness._between
    monkeypatch.setattr(Likeness, "_between", lambda *given: compared.append(1) or between(*given))
    ranking.create(db)
    for rowid in range(600):
        ranking.add(db, rowid, "pdf", "Merge and split PDF files.", "")
    assert [len(group) for group in Likeness(db, set(range(600))).groups()] == [600]
    assert len(compared) < 600 * 60
    db.close()


def test_install_and_add_mention_a_similar_skill(four):
    four.skill("shop/pdf-tools", description="Split and merge PDF files, and fill forms.")
    four.skill("shop/recipes", description="Cook a dinner.")
    several = four.run("install", four / "shop", "--all", code=1).stdout
    assert re.findall(r"(?m)^ +(\S+) +similar to your (.*)", several) == [("pdf-tools", "pdf")]
    assert several.count("similar") == 1
    sentence = "pdf-tools is similar to your pdf."
    assert sentence in four.run("install", four / "shop", "pdf-tools", code=1).stdout
    assert sentence in four.run("add", "pdf-tools", "--file", four / "shop/pdf-tools", code=1).stdout
    assert "similar" not in four.run("add", "recipes", "--file", four / "shop/recipes", "--yes").stdout
    assert "pdf-tools" not in four.run("search", "pdf", "--local").stdout


def test_large_library_is_not_indexed_only_for_that_remark(four):
    for number in range(300):
        four.skill(f"lib/skill-{number}")
    four.skill("shop/pdf-tools", description="Split and merge PDF files, and fill forms.")
    assert "similar to" not in four.run("install", four / "shop", "--all", code=1).stdout
    four.run("search", "pdf", "--local")
    assert "similar to your pdf" in four.run("install", four / "shop", "--all", code=1).stdout


def test_search_calls_the_managed_root_your_library_as_the_list_does(four):
    assert re.search(r"(?m)^pdf +your library ", four.run("search", "pdf").stdout)
    assert four.json("search", "pdf")["results"][0]["where"] == "lib"
