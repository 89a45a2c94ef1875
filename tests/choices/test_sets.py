"""Sets: on this machine, and in one project."""

import json
import shutil

import pytest

from tests.support.home import codes, wait_for
from tests.support.prepared import prepared


@prepared
def lib(home):
    home.configure("lib")
    for name in ("always", "api-read", "blog", "review"):
        home.skill(f"lib/{name}")
    home.run("set", "add", "backend", "api-*", "review")
    home.run("set", "add", "Writing", "blog", "review")
    return home


def linked(home, folder=".claude/skills"):
    return sorted(home.links(folder))


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["writing"], ["always", "blog", "review"]),
        (["backend"], ["always", "api-read", "review"]),
        (["--none"], ["always"]),
        (["--all"], ["always", "api-read", "blog", "review"]),
    ],
)
def test_use_switches_on_exactly_those_sets(lib, arguments, expected):
    lib.run("set", "use", "writing")
    policy = lib.policy.read_text()
    report = lib.json("set", "use", *arguments)
    assert (linked(lib), linked(lib, ".agents/skills"), lib.policy.read_text()) == (
        expected,
        expected,
        policy,
    )
    assert [(each["agent"], each["skills"]) for each in report["agents"]] == [
        ("claude", len(expected)),
        ("codex", len(expected)),
    ]
    assert 5 * len(expected) < report["agents"][0]["tokens"] < 12 * len(expected)
    lib.sync("--force")
    assert (linked(lib), lib.events(drift=True)) == (expected, [])


def test_reports_name_the_set_that_keeps_a_skill_off(lib):
    assert "3 skills  about" in lib.run("set", "use", "writing").stdout
    assert lib.json("status", code=3)["sets"] == ["writing"]
    assert "in use: writing; 1 off" in lib.run("status", "-v", code=3).stdout
    for command in (("why", "api-read"), ("list",), ("show", "api-read"), ("enable", "api-read")):
        assert "its set backend is not in use" in lib.run(*command).stdout
    assert "skilld set use writing backend" in lib.run("why", "api-read").stdout
    [skill] = lib.json("list", "review")["skills"]
    assert (skill["sets"], skill["off"]) == (["backend", "writing"], None)


def test_list_shows_where_slimming_has_placed_a_skill(lib):
    lib.commit("shop")
    placements = {
        "blog": {"place": "project", "projects": ["~/shop"], "since": "2026-01-01"},
        "always": {"place": "trigger", "triggers": ["a", "b"], "since": "2026-01-01"},
    }
    lib.write(lib.policy, json.dumps({**json.loads(lib.policy.read_text()), "placements": placements}))
    shown = lib.run("list").stdout
    assert ("only in ~/shop" in shown, "behind a trigger shell" in shown) == (True, True)
    lib.sync()
    assert linked(lib, "shop/.claude/skills") == ["blog"]
    lib.run("set", "use", "backend")
    assert linked(lib, "shop/.claude/skills") == []


@pytest.mark.slow
def test_a_new_skill_joins_by_itself_and_the_daemon_follows(lib):
    lib.daemon()
    lib.run("set", "use", "writing")
    for name in ("api-write", "free"):
        lib.skill(f"lib/{name}")
    wait_for((lib.claude / "free").exists)
    assert linked(lib) == ["always", "blog", "free", "review"]
    lib.run("set", "remove", "backend", "api-*")
    assert {"api-read", "api-write"} < set(linked(lib))
    lib.run("set", "remove", "backend")
    assert [each["name"] for each in lib.json("set", "list")["sets"]] == ["writing"]


@pytest.mark.parametrize(
    ("arguments", "code", "words"),
    [
        ("use writng", 1, "Did you mean writing?"),
        ("use", 2, "takes sets, --all or --none"),
        ("use writing --none", 2, "takes sets, --all or --none"),
        ("use writing --project", 1, "is no project"),
        ("add a/b blog", 1, "cannot be a set's name"),
        ("remove backend api-read", 1, "Only a whole selector"),
    ],
)
def test_a_mistake_changes_nothing(lib, arguments, code, words):
    before = lib.policy.read_text(), linked(lib)
    assert words in lib.run("set", *arguments.split(), code=code).stderr
    assert (lib.policy.read_text(), linked(lib)) == before


@pytest.mark.parametrize("damaged", ["machine.json", "binding.json"])
def test_this_machines_choices_outlive_a_damaged_file(lib, damaged):
    lib.run("host", "laptop")
    lib.run("set", "use", "writing")
    for name in (damaged, "machine.json"):
        lib.write(lib.state / name, "{")
        lib.sync()
        assert (linked(lib), lib.run("host").stdout) == (["always", "blog", "review"], "laptop\n")


def test_no_private_link_takes_the_place_of_a_skill_that_git_still_tracks(lib):
    shop = lib / "shop"
    lib.commit(shop)
    lib.run("set", "use", "backend", "--project", cwd=shop)
    assert codes(lib.json("check", "--project", cwd=shop, code=2)) == ["no-project-skills"]
    for command in ("install", "delete"):
        lib.run(command, "review", "--project", "--yes", cwd=shop)
        lib.commit(shop)
    assert lib.git(shop, "ls-files").stdout == ""
    lib.sync()
    assert lib.links("shop/.claude/skills")["review"] == "lib/review"
    lib.git(shop, "add", "--force", ".claude/skills/review")
    assert codes(lib.json("check", "--project", cwd=shop, code=1)["checks"]["links"]) == ["link-absolute"]


def test_sets_that_are_not_valid_are_an_error(lib):
    lib.write(lib.policy, '{"version": 1, "sets": {"backend": "api-*"}}')
    assert codes(lib.sync(code=2)) == ["policy-invalid"]


@pytest.mark.slow
def test_a_projects_set_is_private_and_reaches_new_worktrees(lib):
    lib.commit("shop")
    lib.run("set", "use", "--none")
    (lib / "shop/src").mkdir()
    lib.run("set", "use", "backend", "--project", cwd=lib / "shop/src")
    assert (linked(lib), linked(lib, "shop/.agents/skills")) == (["always"], ["api-read", "review"])
    lib.daemon()
    for name in ("side", "other"):
        lib.git("shop", "worktree", "add", f"../{name}")
        wait_for((lib / name / ".claude/skills/review").exists)
    (lib / "shop/.claude/skills/review").unlink()
    lib.skill("lib/api-write")
    wait_for(lambda: linked(lib, "shop/.claude/skills") == ["api-read", "api-write", "review"])
    wait_for(lambda: lib.git("shop", "status", "--porcelain").stdout == "")
    lib.git("shop", "worktree", "remove", "../other")
    assert (codes(lib.sync()), (lib / "other").exists()) == ([], False)
    lib.run("set", "use", "--none", "--project", cwd=lib / "side")
    assert linked(lib, "shop/.claude/skills") == linked(lib, "side/.agents/skills") == []


def test_a_project_that_has_gone_is_a_warning_with_a_remedy(lib):
    lib.commit("shop")
    lib.run("set", "use", "backend", "--project", "-C", "shop")
    shutil.rmtree(lib / "shop")
    [problem] = lib.sync()["problems"]
    assert not (lib / "shop").exists()
    assert lib.shell(problem["remedy"].rpartition(":  ")[2]).returncode == 0
    assert codes(lib.sync()) == []


def test_a_projects_own_skill_takes_the_private_links_place_and_shows_in_git(lib):
    lib.commit("shop")
    lib.git("shop", "worktree", "add", "../side")
    lib.run("set", "use", "backend", "--project", cwd=lib / "shop")
    lib.run("install", "review", "--project", "--yes", cwd=lib / "shop")
    status = lib.git("shop", "status", "--porcelain", "-uall").stdout.split()
    assert {".agents/skills/review/SKILL.md", ".claude/skills/review"} < set(status)
    lib.commit("shop")
    assert (codes(lib.sync()), lib.links("side/.claude/skills")["review"]) == ([], "lib/review")


def test_sets_in_use_outlast_the_loss_of_the_state_folder(lib):
    (lib / "shop").mkdir()
    lib.run("set", "use", "writing")
    lib.run("set", "use", "backend", "--project", "-C", str(lib / "shop"))
    shutil.rmtree(lib.state)
    shutil.rmtree(lib / "shop/.claude")
    lib.sync()
    assert linked(lib) == ["always", "blog", "review"]
    assert linked(lib, "shop/.claude/skills") == ["api-read", "review"]
