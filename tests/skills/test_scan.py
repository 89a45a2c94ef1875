"""What counts as a skill, what it is called, and which source wins."""

import os
import sys

import pytest

from skilld.base.paths import locate
from skilld.links.inputs import load_inputs
from skilld.links.passes import run_pass
from skilld.links.store import Store
from skilld.skills import scan
from skilld.skills.readings import Reader
from tests.support.home import codes, counts, need, skill_text


@pytest.fixture(autouse=True)
def _one_root(home):
    home.configure("r")


def linked(home):
    home.sync()
    return home.links(home.claude)


def test_categories_are_flattened_four_levels_down(home):
    home.skill("r/a/b/c/d/deep")
    home.skill("r/a/b/c/d/e/too-deep")
    assert linked(home) == {"deep": "r/a/b/c/d/deep"}


def test_scan_skips_what_is_not_a_skill(home):
    for path in ("r/x", "r/x/inner", "r/x/node_modules/dep", "r/node_modules/dep2", "r/.git/hidden"):
        home.skill(path)
    home.write("r/lower/skill.md", skill_text("lower"))
    assert linked(home) == {"x": "r/x"}


def test_symlinked_folders_are_followed_without_looping(home):
    home.skill("r/real")
    home.skill("beside/not-in-the-root")
    home.skill("outside/group/nested")
    home.link("r/alias", "real")
    home.link("r/one", home.skill("outside/one"))
    home.link("r/group", home / "outside/group")
    home.link("outside/group/back", home / "r")
    home.link("r/up", "..")
    home.link("r/self", "self")
    assert linked(home) == {"real": "r/real", "one": "r/one", "nested": "r/group/nested"}
    assert len(home.json("list")["skills"]) == 3


def test_skill_directly_in_a_root_is_linked_only_while_alone(home):
    home.skill("r", name="top")
    assert linked(home) == {"top": "r"}
    home.skill("r/sibling")
    assert codes(home.sync()) == ["skill-in-root"]
    assert linked(home) == {"sibling": "r/sibling"}


@pytest.mark.parametrize("name", ["a/b", "../up", "-flag", ".dot", "two words", "café", "x" * 101])
def test_link_takes_the_folders_name_when_the_name_is_not_plain(home, name):
    home.skill("r/folder", name=name)
    assert linked(home) == {"folder": "r/folder"}
    assert home.json("list")["skills"][0]["name"] == name


def test_names_collide_ignoring_case_and_the_first_path_wins(home):
    home.skill("r/b", name="deploy")
    home.skill("r/a", name="Deploy")
    home.skill("r/c/deploy", name="another name")
    assert linked(home) == {"Deploy": "r/a"}
    losers = [skill["shadowed_by"] for skill in home.json("list")["skills"] if skill["state"] == "shadowed"]
    assert losers == [str(home / "r/a")] * 2


def test_draft_without_frontmatter_is_linked_with_a_warning(home):
    home.write("r/draft/SKILL.md", "# To do\n")
    home.skill("r/fine")
    assert sorted(linked(home)) == ["draft", "fine"]
    assert [skill["warnings"] for skill in home.json("list")["skills"]] == [["it has no frontmatter"], []]


@pytest.mark.parametrize("part", ["", "--", "---\n", "---\nname: dep"])
def test_file_that_is_cut_short_keeps_its_last_good_name(home, part):
    home.skill("r/folder", name="deploy")
    home.sync()
    home.write("r/folder/SKILL.md", part)
    assert counts(home.sync()) == (0, 0, 0)


def test_special_files_and_odd_names_stop_nothing(home):
    need(sys.platform == "linux", "a file system that takes any bytes in a name")
    for name in ("pipe", "device", "loop", "nothing"):
        (home / "r" / name).mkdir()
    os.mkfifo(home / "r/pipe/SKILL.md")
    home.link("r/device/SKILL.md", "/dev/zero")
    home.link("r/loop/SKILL.md", "SKILL.md")
    home.link("r/nothing/SKILL.md", "gone")
    home.skill(os.fsdecode(b"r/caf\xe9"), name="cafe")
    home.write(os.fsdecode(b"r/\xff/SKILL.md"), "no frontmatter")
    home.skill(".claude/skills/theirs")
    (home.claude / "theirs/SKILL.md").unlink()
    os.mkfifo(home.claude / "theirs/SKILL.md")
    assert codes(home.sync()).count("skill-refused") == 4
    assert (home.claude / "cafe/SKILL.md").exists()
    assert "caf\\xe9" in home.run("log").stdout
    home.run("disable", "cafe", "--root", "r")
    assert counts(home.sync()) == (0, 0, 0)


def test_skill_past_a_limit_is_refused_alone(home):
    home.skill("r/huge", description="x" * 100_000)
    home.skill("r/fine")
    [problem] = home.sync()["problems"]
    assert (problem["code"], problem["severity"]) == ("skill-refused", "warning")
    assert list(home.links(home.claude)) == ["fine"]


def test_root_past_the_limit_keeps_what_it_could_not_scan(home, monkeypatch):
    home.skill("r/junk/z/old")
    home.sync()
    home.skill("r/new")
    for number in range(20):
        (home / f"r/junk/{number}").mkdir()
    monkeypatch.setattr(scan, "MOST_FOLDERS", 10)
    store = Store(locate())
    assert [problem.code for problem in run_pass(load_inputs(store), store).problems] == ["root-too-large"]
    assert sorted(home.links(home.claude)) == ["new", "old"]


def test_edit_that_keeps_the_size_within_one_clock_tick_is_noticed(home):
    folder = home.skill("r/x", name="one")
    status = (folder / "SKILL.md").stat()
    first = Reader({}, 0)
    first.read(str(folder), status, "r")
    home.skill("r/x", name="two")
    assert Reader(first.readings, status.st_ctime_ns + 1000).read(str(folder), status, "r").name == "two"
    # And the cache is one: long after the tick, the same times mean the same file.
    assert Reader(first.readings, status.st_ctime_ns + 10**10).read(str(folder), status, "r").name == "one"


def test_write_through_a_link_is_logged_and_a_touch_is_not(home):
    home.skill("r/x")
    home.skill("r/y", name="x")
    home.sync()
    (home / "r/x/SKILL.md").touch()
    home.sync()
    assert home.events("skill.changed") == []
    (home.claude / "x/SKILL.md").write_text(skill_text("x", "By an installer."))
    home.skill("r/y", name="x", description="The shadowed one.")
    home.sync()
    assert [event["path"] for event in home.events("skill.changed", root="r")] == [
        str(home / "r/x"),
        str(home / "r/y"),
    ]


def test_whole_name_line_counts_in_frontmatter_that_is_never_closed(home):
    home.skill("r/folder", name="old")
    home.sync()
    home.write("r/folder/SKILL.md", "---\nname: new\n\nThe body.\n")
    assert linked(home) == {"new": "r/folder"}
