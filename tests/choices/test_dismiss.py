"""`dismiss`, and reports that stay short."""

import json
import re

import pytest

from skilld.choices.dismissing import CODES, WARNINGS
from tests.support import stand_ins
from tests.support.home import REPOSITORY, codes, skill_text, wait_for


@pytest.fixture
def flawed(library):
    for name in ("one", "two"):
        library.write(f"team/{name}/SKILL.md", "No frontmatter.\n")
    library.sync()
    return library


def dismissed(items):
    return [item["dismissed"] for item in items]


@pytest.mark.slow
def test_dismissed_warning_leaves_the_headline_and_stays_in_json(flawed):
    flawed.daemon()
    flawed.run("dismiss", "frontmatter", "One")
    assert flawed.run("status", "--short").stdout == "skilld: 1 warning\n"
    assert dismissed(flawed.json("status")["problems"]) == [True, False]
    flawed.run("dismiss", "frontmatter")
    said = flawed.run("status").stdout
    assert said.startswith("All is well.")
    assert "2 dismissed problems" in said
    assert flawed.run("sync").stderr == ""


def test_dismissals_are_kept_in_the_policy_and_can_be_taken_back(flawed):
    assert flawed.json("dismiss", "frontmatter", "one")["changed"]
    assert not flawed.json("dismiss", "frontmatter", "one")["changed"]
    flawed.run("dismiss", "long-file")
    rows = [{"code": "frontmatter", "name": "one"}, {"code": "long-file", "name": None}]
    assert (
        json.loads(flawed.policy.read_text())["dismissed"]
        == flawed.json("dismiss", "--list")["dismissed"]
        == rows
    )
    assert codes(flawed.json("dismiss", "--undo", "frontmatter", "two", code=1)) == ["not-dismissed"]
    flawed.run("dismiss", "--undo", "frontmatter", "one")
    assert dismissed(flawed.sync()["problems"]) == [False, False]


def test_dismissed_lint_rule_passes_strict(flawed):
    flawed.run("dismiss", "no-frontmatter", "one")
    assert dismissed(flawed.json("check", "lint", "--strict", code=1)["findings"]) == [True, False]
    flawed.run("dismiss", "no-frontmatter", "two")
    assert flawed.run("check", "lint", "--strict").stdout == "Lint: 0 notes on 4 skills; 2 dismissed\n"


def test_one_skills_miss_can_be_dismissed(library):
    stand_ins.claude(library)
    library.skill("team/picky", description="REFUSE")
    library.sync(code=1)
    library.run("dismiss", "not-loaded", code=1)
    library.run("dismiss", "not-loaded", "picky")
    status = library.json("status", code=3)
    assert (dismissed(status["problems"]), status["checks"]["discovery"]["status"]) == ([True], "ok")
    assert dismissed(library.sync()["discovery"][0]["missing"]) == [True]
    library.run("dismiss", "--undo", "not-loaded")
    status = library.json("status", code=3)
    assert (dismissed(status["problems"]), status["checks"]["discovery"]["status"]) == ([False], "failed")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["root-unavailable"], "cannot be dismissed"),
        (["frontmater"], "Did you mean frontmatter"),
        (["frontmatter", "reviw"], "Did you mean review"),
    ],
)
def test_errors_and_slips_are_refused(synced, arguments, words):
    assert words in synced.run("dismiss", *arguments, code=1).stderr
    assert not synced.policy.exists()


def test_error_stays_even_if_the_policy_dismisses_its_code(library):
    library.configure("team shared = true")
    library.write("team/review/notes.md", "See /home/zorvath/notes on 192.168.7.23:8265.\n")
    library.run("check", "leaks", code=1)
    library.run("dismiss", "leak", "review")
    problems = library.json("status", code=3)["problems"]
    assert [(each["severity"], each["dismissed"]) for each in problems] == [
        ("error", False),
        ("warning", True),
    ]


@pytest.mark.slow
def test_dismissed_warning_is_not_notified(library):
    said = library / "said"
    library.program("tell", f'echo "$1" >> {said}')
    library.configure("team", more='[daemon]\nnotify = ["tell"]')
    library.run("dismiss", "frontmatter")
    library.write("team/one/SKILL.md", "No frontmatter.\n")
    library.daemon()
    library.link(".claude/skills/stale", "/no/disk/stale")
    assert wait_for(lambda: said.exists() and said.read_text()).startswith("dangling")


def test_every_warning_in_the_source_can_be_dismissed_and_is_in_the_manual():
    source = "".join(path.read_text() for path in (REPOSITORY / "skilld").rglob("*.py"))
    raised = set(re.findall(r'(?<![\w.])warning\(\s*"([a-z-]+)"', source))
    constants = dict(re.findall(r'^([A-Z_]+) = "([a-z-]+)"', source, re.MULTILINE))
    raised |= {constants[name] for name in re.findall(r"(?<![\w.])warning\(\s*([A-Z_]+),", source)}
    assert len(raised) > 20
    assert raised <= set(CODES)
    manual = "".join(path.read_text() for path in (REPOSITORY / "docs").rglob("*.md"))
    assert [code for code in WARNINGS if f"`{code}`" not in manual] == []


def test_command_prints_its_own_problems_and_one_line_for_the_rest(flawed):
    rest = "Still open from before: 2 warnings. See:  skilld status\n"
    assert flawed.run("disable", "review").stderr == rest
    assert flawed.run("add", "new", "--yes", stdin=skill_text("new")).stderr == rest
    said = flawed.run("enable", "one").stderr
    assert ("team/one/" in said, "team/two/" in said, "1 warning." in said) == (True, False, True)
    flawed.write(".claude/skills/review", "in the way")
    assert flawed.run("enable", "review").stderr.startswith("conflict:")
    assert len(flawed.json("disable", "deploy")["problems"]) == 3


@pytest.mark.parametrize(
    ("command", "word"),
    [
        ("check lint", "no-frontmatter:"),
        ("check leaks", "private-address:"),
        ("check links", "frontmatter:"),
        ("status", "frontmatter:"),
        ("check", "no-frontmatter:"),
    ],
)
def test_long_report_shows_a_few_of_each_rule_and_says_so(library, command, word):
    library.configure("team shared = true")
    for number in range(12):
        library.write(f"team/s{number}/SKILL.md", "It runs on 192.168.7.23:8265.\n")
    library.sync()
    short, whole = (library.run(*command.split(), *flag, code=None).stdout for flag in ([], ["-v"]))
    assert (short.count(word), whole.count(word)) == (5, 12)
    assert f"... and 7 more of {word[:-1]}. To see them all, add -v." in short


def test_leak_rule_is_pointed_to_the_config(library):
    assert "ignore_rules" in library.run("dismiss", "email", "review", code=1).stderr
