"""What `eject` takes away. tests/library/test_adoption.py holds that the skills outlive it."""

import json

import pytest


@pytest.mark.parametrize("managed", ["", "mine managed = true"])
def test_bundled_skill_goes_and_the_others_stay(home, managed):
    home.configure(*filter(None, [managed]), agents=["claude", "kiro"])
    home.run("install", "bundled", "--yes")
    home.run("install", home.skill("downloads/notes"), "--yes")
    assert "Remove the skill skilld" in home.run("eject", "--yes").stdout
    for folder in (home.claude, home / ".kiro/skills"):
        assert [path.name for path in folder.iterdir() if (path / "SKILL.md").exists()] == ["notes"]
        assert not (folder / "skilld").is_symlink()
    assert not (home / "skilld-ejected/skilld").exists()
    if managed:
        assert not (home / "mine/skilld").exists()
        assert list(json.loads(next((home / "mine").glob("*lock*")).read_text())["skills"]) == ["notes"]


def test_bundled_skill_that_was_edited_is_the_users(home):
    home.configure(agents=["claude"])
    home.run("install", "bundled", "--yes")
    home.write(home.managed / "skilld/notes.md", "Mine.")
    home.run("eject", "--yes")
    assert (home.claude / "skilld/notes.md").read_text() == "Mine."


def test_no_block_is_left_in_a_checkout(home):
    for checkout in ("dotfiles", "shop"):
        (home / checkout).mkdir()
        home.git(checkout, "init")
        home.write(f"{checkout}/.git/info/exclude", "*.log")
    (home / "dotfiles/claude").mkdir()
    home.link(".claude", home / "dotfiles/claude")
    home.configure("lib", agents=["claude"])
    home.skill("lib/review")
    home.run("set", "add", "code", "review")
    home.run("set", "use", "code", "--project", cwd=home / "shop")
    files = [home / f"{checkout}/.git/info/exclude" for checkout in ("dotfiles", "shop")]
    assert all("skilld" in file.read_text() for file in files)
    assert "git will then show the links in ~/shop/.claude/skills" in home.run("eject", "--yes").stdout
    assert [file.read_text() for file in files] == ["*.log", "*.log"]
