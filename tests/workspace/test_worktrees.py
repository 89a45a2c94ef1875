"""`workspace worktree`."""

import os
import shutil

import pytest

from tests.support.home import codes
from tests.support.prepared import prepared
from tests.support.team import forced, imported


@prepared
def side(team, home):
    team.write(".env", "KEY=1")
    team.write(".claude/settings.local.json", "{}")
    team.declare("people/me", forced("uncommitted"))
    team.connect("claude")
    team.connect("codex")
    assert team.run("workspace", "worktree", "fix/login").stdout == f"{home / 'team--fix-login'}\n"
    return home / "team--fix-login"


def test_it_inherits_context_and_settings_and_prefers_its_own_skills(team, home, side):
    assert home.links(side) == {
        name: f"team/{name}" for name in (".env", ".exobrain.json", "AGENTS.override.md")
    }
    assert (side / ".claude/settings.local.json").is_symlink()
    assert "About triage" in imported(side / ".claude/CLAUDE.md")
    for folder in (".claude/skills", ".agents/skills"):
        assert home.links(side / folder)["review"] == "team--fix-login/skills/review"
        assert home.links(side / folder)["uncommitted.people__me"] == "team/people/me/skills/uncommitted"
    assert (
        home.git(side, "status", "--porcelain").stdout == "?? .claude/\n?? .env\n"
    )  # as in the main checkout


def test_running_it_again_repairs_and_existing_files_stay(team, home, side):
    for name in (
        ".exobrain.json",
        ".claude/CLAUDE.md",
        ".agents/skills/review",
        ".env",
        "AGENTS.override.md",
    ):
        (side / name).unlink()
    for name in (".env", "AGENTS.override.md"):
        (side / name).write_text("mine")
    assert team.json("workspace", "worktree", "fix/login", cwd=side)["created"] is False
    assert all(
        (side / name).exists() for name in (".exobrain.json", ".claude/CLAUDE.md", ".agents/skills/review")
    )
    assert (side / ".env").read_text() == (side / "AGENTS.override.md").read_text() == "mine"
    shutil.rmtree(side)
    assert team.json("workspace", "worktree", "fix/login")["created"] is True


@pytest.mark.parametrize(
    ("agent", "name"), [("codex", "AGENTS.override.md"), ("claude", ".claude/CLAUDE.md")]
)
def test_connecting_there_replaces_the_link_and_leaves_the_main_checkout_alone(team, home, side, agent, name):
    before = team.context(agent), (team / ".exobrain.json").read_text()
    (side / "AGENTS.md").write_text("the branch's rules\n")
    assert codes(home.json("connect", agent, "--guest", cwd=side)) == []
    assert not (side / name).is_symlink()
    assert "the branch's rules" in imported(side / name)
    team.run("workspace", "worktree", "fix/login")
    assert not (side / name).is_symlink()
    assert (team.context(agent), (team / ".exobrain.json").read_text()) == before


def test_a_hook_in_the_worktree_keeps_it_inheriting(team, home, side):
    team.declare("", forced("later"))
    home.git(side, "switch", "-c", "another")
    assert (side / ".claude/CLAUDE.md").is_symlink()
    assert "later" in home.links(side / ".claude/skills")


def test_a_plain_worktree_goes_by_the_main_checkouts_identity_and_local_scope(team, home):
    team.write("local/AGENTS.md", "private rules\n")
    team.connect("codex", "--handle", "me", "--scope", "local")
    team.git("worktree", "add", "../plain")
    assert not (home / "plain/AGENTS.override.md").exists()
    assert home.json("connect", "codex", cwd=home / "plain")["agents"][0]["scopes"] == [
        "global",
        "local",
        "people/me",
    ]
    assert "private rules" in (home / "plain/AGENTS.override.md").read_text()


def test_a_removed_worktree_is_forgotten_without_a_word(team, home, side):
    team.git("worktree", "remove", "--force", side)
    assert home.sync()["problems"] == []
    assert not side.exists()
    assert {each["checkout"] for each in home.json("workspace", "list")["workspaces"]} == {str(team.top)}


def test_disconnecting_the_main_checkout_leaves_no_dangling_link(team, home, side):
    team.run("disconnect")
    assert home.links(side).keys() == {".env", ".exobrain.json"}
    assert os.listdir(side / ".claude") == ["settings.local.json"]


def test_a_folder_in_the_way_or_a_bad_name_is_refused(team, home):
    home.write("team--taken/mine", "")
    assert codes(team.json("workspace", "worktree", "taken", code=1)) == ["in-the-way"]
    for name in ("../up", "a b", "@{-1}"):
        assert codes(team.json("workspace", "worktree", name, code=2)) == ["bad-branch"]


def test_a_sandbox_stays_one_through_hooks_and_passes(team, home):
    team.connect("codex")
    team.git("worktree", "add", "../box")
    home.run("connect", "claude", "--wire-sandbox", "-C", "box")
    home.git("box", "switch", "-c", "other")
    home.sync()
    assert [each["agent"] for each in home.json("workspace", "list")["workspaces"]] == ["codex"]
    assert home.git("box", "status", "--porcelain").stdout == ""
    assert codes(team.connect("claude", "--guest", "--wire-sandbox", code=1)) == ["no-sandbox"]
    home.run("disconnect", "-C", "box")
    assert "claude" not in (team / ".git/info/exclude").read_text()


def test_moving_the_worktree_or_its_main_checkout_is_repaired(team, home, side):
    team.git("worktree", "move", side, home / "moved")
    home.run("connect", "--relink", "-C", "moved")
    assert home.links("moved/.agents/skills")["review"] == "moved/skills/review"
    team.top = team.top.rename(home / "renamed")
    team.git("worktree", "repair", home / "moved")
    team.relink()
    assert team.json("workspace", "worktree", "fix/login")["path"] == str(home / "moved")
    assert home.links("moved") == {
        name: f"renamed/{name}" for name in (".env", ".exobrain.json", "AGENTS.override.md")
    }
    assert codes(team.json("workspace", "worktree", "main", code=1)) == ["in-the-way"]
