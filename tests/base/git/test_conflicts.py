"""A merge conflict in a file that skilld reads is named as one."""

import json

import pytest

from skilld.base.git.conflicts import conflict_line
from tests.support.home import codes, skill_text
from tests.support.team import Team

CONFLICT = "<<<<<<< HEAD\nours\n=======\ntheirs\n>>>>>>> other\n"


def status(home):
    return home.json("status", code=None)


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("team/review/SKILL.md", skill_text("review") + CONFLICT),
        ("team/review/SKILL.md", f"---\nname: review\n{CONFLICT}---\n".replace("\n", "\r\n")),
        (".local/share/skilld/skills/skilld.lock.json", "{\n" + CONFLICT + "}"),
        (".config/skilld/policy.json", "{\n" + CONFLICT + "}"),
        (".config/skilld/config.toml", CONFLICT),
    ],
)
def test_merge_conflict_is_named(synced, path, text):
    synced.write(path, text)
    [problem] = status(synced)["problems"]
    assert "merge conflict at line" in problem["message"]


@pytest.mark.parametrize("name", ["AGENTS.md", "skills.json"])
def test_merge_conflict_in_a_checkout_is_named(home, name):
    team = Team(home)
    team.connect("codex")
    team.write(name, CONFLICT)
    [problem] = status(home)["problems"]
    assert "merge conflict" in problem["message"]


@pytest.mark.parametrize(
    ("text", "line"),
    [
        (f"Resolve each conflict:\n```\n{CONFLICT}```\n", None),
        (f"Resolve each conflict:\n{CONFLICT}", 2),
        (f"Run this:\n```\n{CONFLICT}```\n", 3),
        (f"Avoid port conflicts.\n```\n{CONFLICT}```\n", 3),
        ("A title\n=======\n", None),
        ("<<<<<<< SEARCH\na\n=======\nb\n>>>>>>> REPLACE\n", None),
        ("kept\n>>>>>>> other\n", 2),
    ],
)
def test_example_of_a_conflict_is_none(text, line):
    assert conflict_line(text, is_markdown=True) == line


def test_readings_of_an_older_version_are_made_again(library):
    library.write("team/review/SKILL.md", skill_text("review") + CONFLICT)
    library.sync()
    file = library.state / "skills.json"
    stored = json.loads(file.read_text())
    del stored["rules"]
    stored["skills"][str(library / "team/review")][9] = ""
    file.write_text(json.dumps(stored))
    assert codes(library.sync()) == ["merge-conflict"]
    assert library.events("skill.changed") == []
