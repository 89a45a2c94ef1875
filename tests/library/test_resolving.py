"""`resolve`: leftover copies of the library's skills."""

import pytest

from tests.support.home import codes, snapshot
from tests.support.terminal import on_terminal


@pytest.fixture
def leftovers(home):
    """Two identical copies of one skill, and an edited copy of another."""
    home.configure("lib")
    for path in ("lib/same", "lib/edited", ".claude/skills/same", ".agents/skills/same"):
        home.skill(path)
    home.skill(".claude/skills/edited", description="Edited here.")
    return home


def is_edited(home):
    return "Edited here." in (home / "lib/edited/SKILL.md").read_text()


def test_it_is_the_remedy_for_a_conflict_and_yes_skips_what_differs(leftovers):
    home = leftovers
    remedies = {each["remedy"].rpartition(":  ")[2] for each in home.sync()["problems"]}
    assert remedies == {"skilld resolve same", "skilld resolve edited"}
    before = snapshot(home.claude)
    report = home.json("resolve", "--all", "--yes", code=1)
    assert (report["skills"], [each["name"] for each in report["skipped"]]) == (["same"], ["edited"])
    assert (home.links(home.claude), home.links(home.common)["same"]) == ({"same": "lib/same"}, "lib/same")
    home.run("undo", "--yes")
    assert snapshot(home.claude) == before


@pytest.mark.parametrize("keep", ["library", "copy"])
def test_keep_says_whose_content_stays_and_the_other_is_in_the_trash(leftovers, keep):
    shown = leftovers.run("resolve", "--all", "--keep", keep, "--yes").stdout
    assert ("+description: Edited here." in shown, is_edited(leftovers)) == (True, keep == "copy")
    assert codes(leftovers.sync()) == []
    assert "There is no leftover copy." in leftovers.run("resolve", "--all").stdout
    leftovers.run("undo", "--yes")
    assert (is_edited(leftovers), (leftovers.claude / "edited").is_symlink()) == (False, False)


@pytest.mark.parametrize(("answer", "takes_copy"), [("1", False), ("2", True)])
def test_on_a_terminal_the_user_sees_the_diff_and_chooses(leftovers, answer, takes_copy):
    code, shown = on_terminal(leftovers, "resolve", "--all", typed=f"{answer}\ny\n")
    assert (code, "+description: Edited here." in shown, is_edited(leftovers)) == (0, True, takes_copy)


def test_of_copies_that_differ_from_each_other_one_must_be_named(leftovers):
    leftovers.skill(".agents/skills/edited", description="Edited there.")
    assert "--from" in leftovers.run("resolve", "edited", "--keep", "copy", "--yes", code=1).stdout
    assert codes(leftovers.json("resolve", "edited", "--from", "~/lib/same", code=1)) == ["not-a-copy"]
    leftovers.run("resolve", "edited", "--from", "~/.claude/skills/edited", "--yes")
    assert is_edited(leftovers)


def test_a_git_history_is_never_taken_for_identical_nor_replaced(leftovers):
    for folder in (".claude/skills/same", "lib/edited"):
        leftovers.git(folder, "init", "--template=")  # without git's many sample hooks
        leftovers.commit(folder)
    assert len(leftovers.json("resolve", "--all", "--yes", code=1)["skipped"]) == 2
    assert codes(leftovers.json("resolve", "edited", "--keep", "copy", "--yes", code=1)) == [
        "not-replaceable"
    ]


def test_a_copy_with_a_leak_does_not_go_into_a_shared_root(leftovers):
    leftovers.configure("lib shared = true")
    leftovers.write(".claude/skills/edited/notes.md", f"See {leftovers.path}/notes.")
    assert codes(leftovers.json("resolve", "edited", "--keep", "copy", "--yes", code=1)) == ["leak"]


def test_init_offers_it(home):
    for path in ("skills/same", ".claude/skills/same"):
        home.skill(path)
    assert "skilld resolve --all" in home.run("init").stdout
    home.config.unlink()
    home.run("init", "--yes")
    assert home.links(home.claude)["same"] == "skills/same"
