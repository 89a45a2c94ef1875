"""A check's result is shown only for as long as it is true, and counts what was looked at."""

import pytest

from tests.support import stand_ins
from tests.support.home import codes


def status(home):
    return home.json("status", code=None)


@pytest.mark.parametrize(
    "fix",
    [
        lambda home: home.run("disable", "picky"),
        lambda home: home.skill("team/picky"),
        lambda home: home.write(".claude/settings.json", '{"skillOverrides": {"picky": "off"}}'),
        lambda home: stand_ins.claude(home),
    ],
    ids=["disabled", "edited", "switched off", "agent upgraded"],
)
def test_miss_is_out_of_date_once_its_premise_has_changed(library, fix):
    stand_ins.claude(library)
    library.skill("team/picky", description="REFUSE")
    library.sync(code=1)
    library.skill("team/unrelated")
    assert codes(status(library)) == ["not-loaded"]
    fix(library)
    report = status(library)
    assert (codes(report), report["checks"]["discovery"]["status"]) == ([], "unknown")
    assert "claude out of date" in library.run("status", "-v", code=3).stdout
    assert codes(library.json("why", "picky")) == []


def test_miss_is_out_of_date_once_its_conflict_is_fixed(library):
    stand_ins.claude(library)
    library.write(".claude/skills/review", "in the way")
    library.sync(code=1)
    (library.claude / "review").unlink()
    library.sync("--no-check")
    assert codes(status(library)) == []
    assert library.json("why", "review")["agents"]["claude"]["state"] == "linked"


def test_good_result_is_out_of_date_once_the_skills_have_changed(library):
    stand_ins.claude(library)
    library.sync()
    assert not status(library)["checks"]["discovery"]["out_of_date"]
    library.skill("team/new")
    assert status(library)["checks"]["discovery"]["out_of_date"]


def test_leak_is_out_of_date_once_it_is_no_longer_in_its_file(library):
    library.configure("team shared = true")
    for name in ("a", "b", "c"):
        library.write(f"team/{name}.md", "See /home/zorvath/notes.\n")
    library.run("check", "leaks", code=1)
    (library / "team/a.md").unlink()
    library.write("team/b.md", "See ~/notes.\n")
    library.write("team/c.md", "It has only moved.\nSee /home/zorvath/notes.\n")
    report = status(library)
    assert (codes(report), report["checks"]["leaks"]["out_of_date"]) == (["leak"], True)


def test_many_leaks_have_one_count(library):
    library.configure("team shared = true")
    library.sync()
    library.write("team/notes.md", "See /home/zorvath/notes.\n" * 350 + "On 192.168.7.23:8265.\n" * 7)
    assert "350 errors, 7 warnings in" in library.run("check", "leaks", code=1).stdout
    said = library.run("status", code=3).stdout
    assert said.startswith("Needs attention: daemon not running, 350 errors, 7 warnings.")
    assert "... and 352 more of leak" in said
    assert sum(each["count"] for each in status(library)["problems"]) == 357


@pytest.mark.parametrize("check", ["leaks", "lint"])
def test_check_that_looked_at_nothing_has_not_passed(home, check):
    home.configure("team shared = true")
    assert home.json("check", check)["status"] == "skipped"


def test_count_of_unlisted_leaks_is_out_of_date_once_the_listed_ones_are_fixed(library):
    library.configure("team shared = true")
    library.sync()
    library.write("team/notes.md", "See /home/zorvath/notes.\n" * 350)
    library.run("check", "leaks", code=1)
    library.write("team/notes.md", "See ~/notes.\n")
    report = status(library)
    assert (codes(report), report["checks"]["leaks"]["out_of_date"]) == ([], True)


def test_doubtful_pattern_is_in_the_summary_and_fails_strict(library):
    library.write("patterns", "codename \n")
    command = ("check", "leaks", "team", "--patterns", "patterns")
    assert "1 doubtful pattern" in library.run(*command).stdout
    library.run(*command, "--strict", code=1)
