"""Selectors, in each command that takes skills."""

import pytest

from skilld.skills.lock_file import Origin
from skilld.skills.selectors import names_origin
from tests.support.home import codes
from tests.support.prepared import prepared


@prepared
def lib(home):
    """Two installed skills, two of the team's, and one whose name looks like a pattern."""
    home.configure("team")
    for name in ("api-read", "docs"):
        home.skill(f"source/{name}")
    home.run("install", "~/source", "--all", "--yes")
    for name in ("api-write", "docs"):
        home.skill(f"team/{name}")
    home.skill("team/odd", name='"api-[rw]*"')
    home.run("set", "add", "inner", "api-read")
    home.run("set", "add", "outer", "set:inner", "docs")
    home.run("set", "add", "inner", "set:outer")  # sets may contain each other
    return home


def listed(home, *selectors, code=0):
    return sorted(
        f"{each['root']}/{each['name']}" for each in home.json("list", *selectors, code=code)["skills"]
    )


@pytest.mark.parametrize(
    ("selectors", "expected"),
    [
        (["DOCS"], ["managed/docs", "team/docs"]),
        (["API-?ead", "*write"], ["managed/api-read", "team/api-write"]),
        (["api-[rw]*"], ["team/api-[rw]*"]),
        (["root:managed"], ["managed/api-read", "managed/docs"]),
        (["from:~/source/"], ["managed/api-read", "managed/docs", "team/docs"]),
        (["set:inner"], ["managed/api-read", "managed/docs", "team/docs"]),
    ],
)
def test_what_a_selector_means(lib, selectors, expected):
    assert listed(lib, *selectors) == expected


@pytest.mark.parametrize(
    ("spelling", "is_meant"),
    [
        ("acme/skills", True),
        ("https://github.com/Acme/skills.git", True),
        ("git@github.com:acme/skills", True),
        ("acme/*", True),
        ("acme", True),
        ("acme/skills/kit", True),
        ("acme/skill", False),
        ("acme/skills/other", False),
    ],
)
def test_from_takes_any_spelling_of_a_source(spelling, is_meant):
    origin = Origin(kind="git", source="https://github.com/acme/skills.git", path="kit/pdf")
    assert names_origin(spelling, origin) == is_meant


def test_from_finds_what_was_installed_from_a_repository(home):
    home.configure()
    home.skill("hub/acme/skills.git/kit/pdf")
    home.commit("hub/acme/skills.git")
    home.git(".", "config", "--global", f"url.file://{home.path}/hub/.insteadOf", "https://github.com/")
    home.run("install", "acme/skills", "p*", "--yes")
    assert listed(home, "from:acme/skills/kit") == ["managed/pdf"]
    assert codes(home.json("list", "from:acme/skill", code=1)) == ["no-match"]


@pytest.mark.parametrize(
    "command",
    [
        *(
            "list",
            "show",
            "why",
            "disable",
            "enable",
            "dismiss long-file",
            "history",
            "outdated",
            "set add more",
        ),
        *("delete -y", "adopt -y", "update -y", "restore -y", "resolve -y", "move --root team -y", "edit -y"),
        "slim restore",
    ],
)
def test_a_selector_that_matches_nothing_is_an_error(lib, command):
    for selector in ("zz*", "root:taem", "set:none", "from:nowhere"):
        assert codes(lib.json(*command.split(), selector, code=1)) == ["no-match"]


def test_one_bad_selector_does_not_stop_the_rest(lib):
    assert codes(lib.json("disable", "api-read", "zz*", "nosuch", "api-w*", code=1)) == [
        "frontmatter",  # about the odd name
        "no-match",
        "unknown-skill",
    ]
    assert sorted(lib.links(lib.claude)) == ["docs", "odd"]
    report = lib.json("delete", "api-*", "nosuch", "--yes", code=1)
    assert (report["skills"], len(report["skipped"])) == (["api-read"], 3)
    lib.run("undo", "--yes")
    lib.run("enable", "api-*")
    assert len(lib.links(lib.claude)) == 4


def test_root_means_the_sources_in_that_root_alone(lib):
    assert lib.json("delete", "root:team", "--yes", code=1)["changed"] is False
    assert "skilld disable docs --root team" in lib.run("delete", "root:team", code=1).stdout
    shown = {each["name"]: each["root"] for each in lib.json("show", "root:team")["skills"]}
    assert shown["docs"] == "team"
    lib.run("edit", "root:team", "--yes", env={"EDITOR": str(lib.program("add", 'echo More. >> "$1"'))})
    assert ["More." in (root / "docs/SKILL.md").read_text() for root in (lib / "team", lib.managed)] == [
        True,
        False,
    ]
    lib.run("disable", "root:managed")
    assert lib.links(lib.claude)["docs"] == "team/docs"


def test_reports_take_several_skills(lib):
    for command in ("show", "why"):
        assert [each["name"] for each in lib.json(command, "docs", "*-read")["skills"]] == [
            "docs",
            "api-read",
        ]
    lib.sync()
    assert {each["name"] for each in lib.json("history", "*-read", "*-write")["versions"]} == {
        "api-read",
        "api-write",
    }
    assert len(lib.json("dismiss", "long-file", "set:outer")["dismissed"]) == 2


def test_update_and_restore_take_several_and_a_pattern_passes_over_what_has_no_origin(lib):
    for name in ("api-read", "docs"):
        lib.skill(f"source/{name}", description="Newer.")
    assert [each["name"] for each in lib.json("outdated", "api-*", code=1)["skills"]] == ["api-read"]
    assert lib.json("update", "*", "--yes")["skills"] == ["api-read", "docs"]
    assert lib.json("restore", "root:managed", "--yes")["skills"] == ["api-read", "docs"]
    assert "Newer." not in (lib.claude / "docs/SKILL.md").read_text()
