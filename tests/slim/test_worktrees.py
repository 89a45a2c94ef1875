"""A skill that slimming has placed in a project is in that project's worktrees too."""

import pytest

from tests.support.home import codes, wait_for
from tests.support.records import decide

pytestmark = pytest.mark.slow


def test_a_placement_reaches_the_projects_worktrees_as_a_set_does(home):
    home.configure("lib")
    home.skill("lib/deploy")
    home.commit("shop")
    home.git("shop", "worktree", "add", "../side")
    home.sync()
    home.run("slim", "apply", decide(home, "--set", "deploy=project:~/shop"), "--yes")
    assert home.links("side/.claude/skills") == home.links("shop/.claude/skills") == {"deploy": "lib/deploy"}
    assert (home.links(home.claude), home.git("side", "status", "--porcelain").stdout) == ({}, "")
    home.daemon()
    home.git("shop", "worktree", "add", "../later")
    wait_for((home / "later/.agents/skills/deploy").exists)
    home.run("slim", "restore", "deploy", "--global")
    assert (codes(home.sync()), home.links("side/.claude/skills")) == ([], {})
