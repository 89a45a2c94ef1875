"""The daemon makes nothing in a project that somebody is deleting."""

import pytest

from skilld.daemon.waiting import Deletions
from tests.support.deleting import delete_slowly
from tests.support.home import wait_for


def test_project_may_be_going_until_it_has_stopped_shrinking(tmp_path):
    (tmp_path / "deep/down").mkdir(parents=True)
    (tmp_path / "loop").symlink_to(tmp_path)
    deletions = Deletions(delay=0)

    def in_next_pass():
        deletions.begin_pass()
        return deletions.may_be_going(str(tmp_path)), deletions.is_waiting

    assert in_next_pass() == (True, True)
    (tmp_path / "deep/down").rmdir()
    assert in_next_pass() == (True, True)
    (tmp_path / "built").touch()
    assert in_next_pass() == (False, False)
    deletions.begin_pass()  # one that finds nothing missing
    assert in_next_pass() == (True, True)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("top", "first"),
    [
        ("side", [".claude", ".agents"]),
        ("shop", [".claude/skills/review"]),
        ("shop", [".git/info"]),
        ("plain", [".claude", ".agents"]),
        ("linked", [".claude"]),
    ],
)
def test_project_with_a_set_gets_nothing_back_until_the_deleting_stops(home, top, first):
    home.configure("lib")
    home.skill("lib/review")
    home.run("set", "add", "backend", "review")
    home.write("plain/README", "")
    (home / "linked/.agents/skills").mkdir(parents=True)
    home.link("linked/.claude/skills", "../.agents/skills")
    home.commit("shop")
    home.git("shop", "worktree", "add", "../side")
    home.run("set", "use", "backend", "--project", cwd=home / top)
    home.daemon()
    delete_slowly(home, home / top, first)
    wait_for(lambda: all((home / top / name).exists() for name in first))


@pytest.mark.slow
def test_git_removes_a_large_worktree_of_a_project_with_a_set(home):
    home.configure("lib")
    home.skill("lib/review")
    home.run("set", "add", "backend", "review")
    for number in range(6000):
        home.write(f"shop/src/{number // 20}/{number}", "")
    home.commit("shop")
    home.run("set", "use", "backend", "--project", cwd=home / "shop")
    home.daemon()
    home.git("shop", "worktree", "add", "../side")
    wait_for((home / "side/.claude/skills/review").exists)
    home.git("shop", "worktree", "remove", "../side")
    assert not (home / "side").exists()
