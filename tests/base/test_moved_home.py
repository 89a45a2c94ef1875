"""Stored paths follow a home that is moved or copied, and the other home is never touched."""

import json
import shutil

import pytest

from tests.support.home import Home, codes, counts, snapshot
from tests.support.prepared import prepared
from tests.support.team import Team


def transfer(home, how):
    """Return a Home at a new path, with all that the old one had."""
    (home.top / "new").mkdir()
    new = Home(home.top / "new")
    new.path.rmdir()
    if how == "moved":
        home.path.rename(new.path)
    else:
        shutil.copytree(home.path, new.path, symlinks=True)
    return new


def forget_the_home(home):
    """Leave the files as version 0.1.0 wrote them, which did not record their home."""
    (home.state / "home.json").unlink()
    for file in home.data.glob("trash/*/entry.json"):
        entry = json.loads(file.read_text())
        del entry["home"]
        file.write_text(json.dumps(entry))


@prepared
def used(library):
    library.sync()
    library.run("install", library.skill("downloads/c"), "--yes")
    library.run("delete", "c", "--yes")
    return library


@pytest.mark.parametrize("first", [["sync", "--force"], ["sync"], ["status"]])
@pytest.mark.parametrize("recorded", [True, False])
@pytest.mark.parametrize("how", ["moved", "copied"])
def test_links_and_undo_follow(used, how, recorded, first):
    if not recorded:
        forget_the_home(used)
    new = transfer(used, how)
    before = snapshot(used.path, times=True)
    assert codes(new.json(*first, code=3 if first == ["status"] else 0)) == []
    new.run("undo", "--yes")
    assert new.links(new.claude) == {
        "c": ".local/share/skilld/skills/c",
        "deploy": "host/deploy",
        "review": "team/review",
    }
    assert "c" in json.loads((new.managed / "skilld.lock.json").read_text())["skills"]
    assert (counts(new.sync()), new.events(drift=True)) == ((0, 0, 0), [])
    assert snapshot(used.path, times=True) == before
    assert used.path.exists() == (how == "copied")


def test_journal_follows_without_the_state(used):
    new = transfer(used, "moved")
    shutil.rmtree(new.state)
    new.run("undo", "--yes")
    assert (new.managed / "c/SKILL.md").exists()
    assert not used.path.exists()


def test_connected_checkout_and_its_worktree_follow(home):
    team = Team(home)
    team.connect("claude")
    team.run("workspace", "worktree", "fix")
    new = transfer(home, "copied")
    before = snapshot(home.path, times=True)
    new.sync("--force")
    assert new.links("team/.claude/skills")["review"] == "team/skills/review"
    assert snapshot(home.path, times=True) == before


def test_symlinks_that_lead_back_into_the_original_are_not_followed(home):
    home.link(".claude", home / "dotfiles/claude")
    home.link("library", home.skill("dotfiles/skills/a").parent)
    (home / "dotfiles/claude").mkdir()
    home.configure("library managed = true")
    home.sync()
    new = transfer(home, "copied")
    before = snapshot(home.path, times=True)
    assert codes(new.sync("--force", code=1)) == ["other-home"]
    assert codes(new.json("delete", "a", "--yes", code=1)) == ["other-home"]
    assert snapshot(home.path, times=True) == before
    new.link(".claude", "dotfiles/claude")
    assert codes(new.sync("--force")) == []


@pytest.mark.parametrize("how", ["moved", "copied"])
def test_undo_follows_although_version_0_1_0_has_run_in_the_new_home(used, how):
    forget_the_home(used)
    new = transfer(used, how)
    binding = new.state / "binding.json"
    binding.write_text(binding.read_text().replace(str(used.path), str(new.path)))
    (new.state / "ledger.json").unlink()
    before = snapshot(used.path, times=True)
    new.run("undo", "--yes")
    assert (new.managed / "c/SKILL.md").exists()
    assert snapshot(used.path, times=True) == before
    assert used.path.exists() == (how == "copied")


@pytest.mark.parametrize(
    ("folder", "command"),
    [
        (".config/skilld", ["disable", "review"]),
        (".local/share/skilld", ["undo", "--yes"]),
        (".local", ["sync", "--force"]),
    ],
)
def test_own_folder_that_is_a_symlink_into_the_original_is_refused(used, folder, command):
    (used / folder).rename(used / "kept")
    used.link(folder, used / "kept")
    used.sync("--force")
    new = transfer(used, "copied")
    before = snapshot(used.path, times=True)
    assert codes(new.json(*command, code=1)) == ["other-home"]
    assert snapshot(used.path, times=True) == before


def test_error_that_keeps_a_new_skill_from_an_agent_is_printed(home):
    home.link(".claude", home / "dotfiles/claude")
    (home / "dotfiles/claude").mkdir(parents=True)
    home.skill("library/a")
    home.configure("library managed = true")
    home.sync()
    new = transfer(home, "copied")
    result = new.run("install", new.skill("downloads/c"), "--yes", code=1)
    assert "other-home" in result.stderr
    assert "Done" not in result.stdout


@prepared
def hooked_worktree(home):
    team = Team(home)
    home.git("team", "worktree", "add", "--quiet", home / "tree")
    home.run("connect", "claude", "--guest", "-C", "tree")
    team.run("hook", "install")
    home.run("hook", "install", "tree")


@pytest.mark.parametrize(
    ("command", "code"),
    [
        (["eject", "--yes"], 0),
        (["hook", "uninstall", "team"], 0),
        (["hook", "uninstall", "tree"], 1),
        (["hook", "install", "tree", "--strict"], 1),
        (["disconnect", "-C", "tree"], 0),
        (["connect", "claude", "--relink", "-C", "tree"], 0),
    ],
)
def test_copied_worktree_leaves_the_git_folder_of_the_original_alone(home, hooked_worktree, command, code):
    new = transfer(home, "copied")
    before = snapshot(home.path, times=True)
    new.run(*command, code=code)
    assert snapshot(home.path, times=True) == before
