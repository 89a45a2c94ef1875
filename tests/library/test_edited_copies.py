"""`resolve` settles a copy that was edited."""

import os
import shutil

import pytest

from tests.support.copies import MARKER, is_copy_of, with_box
from tests.support.home import codes, snapshot


@pytest.fixture
def copy(home):
    """An edited copy of a skill that has a symlink and installed packages."""
    copy = with_box(home) / "deploy"
    home.skill("host/deploy")
    home.write("host/common/style.md", "shared")
    home.link("host/deploy/common", "../common")
    home.write("host/deploy/node_modules/a.js", "package")
    home.sync()
    home.write("box/deploy/notes.md", "mine\n")
    return copy


def test_without_a_choice_it_shows_only_the_edit_and_changes_nothing(home, copy):
    before = snapshot(copy), snapshot(home / "host")
    said = home.run("resolve", "deploy", "--yes", code=1).stdout
    assert "+mine" in said
    assert not any(word in said for word in (MARKER, "style.md", "node_modules"))
    assert (snapshot(copy), snapshot(home / "host")) == before


def test_keeping_the_library_trashes_the_edit_and_undo_brings_it_back(home, copy):
    before = snapshot(copy)
    assert codes(home.json("resolve", "--all", "--keep", "library", "--yes")["sync"]) == []
    assert sorted(os.listdir(copy)) == [MARKER, "SKILL.md", "common"]
    assert codes(home.json("undo", "--yes")["sync"]) == ["copy-edited"]
    assert snapshot(copy) == before


def test_keeping_the_copy_changes_only_what_was_edited(home, copy):
    before = snapshot(home / "host")
    assert codes(home.json("resolve", "deploy", "--keep", "copy", "--yes")["sync"]) == []
    after = snapshot(home / "host")
    assert after.pop("deploy/notes.md")[1] == b"mine\n"
    assert after == before
    assert (copy / "notes.md").read_text() == "mine\n"


def test_edit_behind_a_symlink_goes_to_this_skill_alone(home, copy):
    home.write("box/deploy/common/style.md", "changed")
    home.run("resolve", "deploy", "--keep", "copy", "--yes")
    assert (home / "host/deploy/common/style.md").read_text() == "changed"
    assert (home / "host/common/style.md").read_text() == "shared"


def test_it_says_when_the_library_has_changed_too(home, copy):
    home.write("host/deploy/later.md", "later")
    assert "never got" in home.run("resolve", "deploy", "--keep", "copy", "--yes").stdout


def test_undo_names_an_edit_that_was_made_since(home, copy):
    home.run("resolve", "deploy", "--keep", "library", "--yes")
    assert "changes made since" not in home.run("undo", code=1).stdout
    home.write("box/deploy/later.md", "later")
    assert "changes made since" in home.run("undo", code=1).stdout


UNFIT = {
    "no SKILL.md": lambda home, copy: (copy / "SKILL.md").unlink(),
    "an absolute symlink": lambda home, copy: (copy / "key").symlink_to(home.write(".ssh/key", "secret")),
    "a symlink that works only from the root": lambda home, copy: (copy / "key").symlink_to("../common"),
    "a symlink for the SKILL.md": lambda home, copy: home.link(copy / "SKILL.md", home.write("key", "x")),
    "a symlink, and no marker": lambda home, copy: ((copy / "up").symlink_to(".."), (copy / MARKER).unlink()),
}


@pytest.mark.parametrize("edit", UNFIT)
def test_copy_that_is_no_skill_or_reaches_out_of_itself_is_neither_offered_nor_taken(home, copy, edit):
    UNFIT[edit](home, copy)
    before = snapshot(copy), snapshot(home / "host")
    assert "--keep copy" not in home.run("resolve", "deploy", code=1).stdout
    assert codes(home.json("resolve", "deploy", "--keep", "copy", "--yes", code=1)) == ["not-replaceable"]
    assert (snapshot(copy), snapshot(home / "host")) == before
    assert codes(home.json("resolve", "deploy", "--keep", "library", "--yes")["sync"]) == []


def test_new_symlink_that_stays_inside_is_taken(home, copy):
    home.link("box/deploy/docs/alias.md", "../notes.md")
    home.run("resolve", "deploy", "--keep", "copy", "--yes")
    assert home.links("host/deploy/docs") == {"alias.md": "../notes.md"}


def test_repository_deep_in_a_copy_needs_a_choice(home, copy):
    (copy / "notes.md").unlink()
    home.write("box/deploy/common/.git/HEAD", "the only one")
    home.run("resolve", "deploy", "--yes", code=1)
    assert ".git goes with it" in home.run("resolve", "deploy", "--keep", "library", "--yes").stdout


def test_pipe_in_a_copy_is_named_with_a_remedy_that_works(home, copy):
    os.mkfifo(copy / "pipe")
    [problem] = home.json("resolve", "deploy", "--keep", "library", "--yes", code=1)["problems"]
    assert home.shell(problem["remedy"].partition(":  ")[2]).returncode == 0
    home.run("resolve", "deploy", "--keep", "library", "--yes")


def test_damaged_marker_alone_needs_no_choice(home, copy):
    (copy / "notes.md").unlink()
    (copy / MARKER).write_text("")
    assert codes(home.json("resolve", "deploy", "--yes")["sync"]) == []


@pytest.mark.parametrize("keep", ["library", "copy"])
def test_copy_of_a_skill_that_is_gone(home, copy, keep):
    home.skill("host/other", description="Stays, so that the root does not lose all its skills.")
    shutil.rmtree(home / "host/deploy")
    assert codes(home.sync()) == ["copy-edited"]
    assert "skilld resolve deploy" in home.run("adopt", "deploy", "--yes", code=1).stderr
    assert f"--keep {keep}" in home.run("resolve", "--all", "--yes", code=1).stdout
    assert codes(home.json("resolve", "deploy", "--keep", keep, "--yes")["sync"]) == []
    if keep == "library":
        assert not copy.exists()
    else:
        home.run("adopt", "deploy", "--yes")
        assert is_copy_of(copy, home.managed / "deploy")
        assert (copy / "notes.md").read_text() == "mine\n"
