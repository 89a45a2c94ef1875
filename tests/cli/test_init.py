"""What `init` finds and offers."""

import pytest

from tests.support.terminal import on_terminal


def status(home):
    return home.json("status", code=None)


def test_init_finds_a_root_of_symlinked_skills(home):
    home.link("skills/a", home.skill("elsewhere/a"))
    report = home.json("init")
    assert (report["roots"][1]["path"], report["first_sync"]["created"]) == (str(home / "skills"), 2)


@pytest.mark.parametrize(("how", "shared"), [("--yes", True), ("y", True), ("n", False), (None, False)])
def test_init_offers_shared_for_a_root_with_a_remote(home, how, shared):
    for name in ("team", "mine"):
        home.skill(f"{name}/skills/{name}")
        home.commit(name)
    home.git("team", "remote", "add", "origin", "git@example.com:team.git")
    roots = ("--root", "team/skills", "--root", "mine/skills")
    if how in ("y", "n"):
        on_terminal(home, "init", *roots, "--managed", "own", typed=f"{how}\nn\n")
    else:
        said = home.run("init", *roots, *filter(None, [how])).stdout
        assert ("~/team/skills has a git remote" in said) != shared
        assert ("checked for leaks: ~/team/skills" in said) == shared
    assert [root["shared"] for root in status(home)["roots"]] == [False, shared, False]
