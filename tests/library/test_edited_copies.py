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


def test_damaged_marker_alone_needs_no_choice(home, copy):
    (copy / "notes.md").unlink()
    (copy / MARKER).write_text("")
    assert codes(home.json("resolve", "deploy", "--yes")["sync"]) == []


@pytest.mark.parametrize("keep", ["library", "copy"])
def test_copy_of_a_skill_that_is_gone(home, copy, keep):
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
