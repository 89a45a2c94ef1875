"""One config on several machines."""

import json
import shutil

import pytest

from tests.support.home import Home, codes, snapshot, tool, user_namespace

CONFIG = """
agents = ["claude", "codex"]
[[roots]]
name = "mine"
path = "~/dotfiles/skills"
managed = true
[[roots]]
name = "work"
path = "$WORK/skills"
hosts = ["desk"]
[[targets]]
path = "~/bot/skills"
hosts = ["Server-*"]
[skills.gpu]
hosts = ["server-*"]
"""


def linked(home, folder=".claude/skills"):
    return sorted(home.links(folder))


def test_hosts_limit_skills_roots_and_targets(home):
    for path in ("dotfiles/skills/gpu", "dotfiles/skills/notes", "work/skills/deploy"):
        home.skill(path)
    home.write(home.config, CONFIG)
    home.run("host", "server-2")  # where $WORK is not set, and need not be
    assert linked(home) == linked(home, "bot/skills") == ["gpu", "notes"]
    home.env["WORK"] = str(home / "work")
    assert codes(home.json("host", "desk")) == []
    assert (linked(home), linked(home, "bot/skills")) == (["deploy", "notes"], [])
    assert "only on server-*, and this is desk" in home.run("why", "gpu").stdout
    assert (home.run("host").stdout, home.json("status", code=3)["host"]) == ("desk\n", "desk")


def test_the_name_is_taken_from_the_system_once(home):
    home.configure("lib", more='[skills.gpu]\nhosts = ["first"]')
    home.skill("lib/gpu")
    for name in ("first.example.net", "guest-17"):
        home.prefix = [
            *user_namespace(),
            "--uts",
            tool("sh"),
            "-c",
            f'{tool("hostname")} {name}; exec "$@"',
            "-",
        ]
        home.sync("--force")
        assert linked(home) == ["gpu"]


def test_only_a_placed_project_that_was_here_is_missed(home):
    home.configure("lib")
    home.skill("lib/deploy")
    placement = {"place": "project", "projects": ["~/shop"], "since": "2026-01-01"}
    home.write(home.policy, json.dumps({"version": 1, "placements": {"deploy": placement}}))
    assert codes(home.sync()) == []
    home.commit("shop")
    home.sync()
    shutil.rmtree(home / "shop")
    assert codes(home.sync()) == codes(home.sync()) == ["project-missing"]


@pytest.fixture
def server(tmp_path_factory):
    other = Home(tmp_path_factory.mktemp("server"))
    yield other
    other.close()


def test_two_homes_share_their_dotfiles_for_a_week(home, server):
    """No step moves a file by hand, and after each one neither home has a problem."""
    laptop, hub = home, home / "hub.git"

    def is_well(each):
        assert codes(each.sync()) == []
        assert [codes(report := each.json("status", code=3)), report["pending"], report["found"]] == [
            [],
            0,
            [],
        ]

    def push(each):
        is_well(each)
        each.commit("dotfiles")
        each.git("dotfiles", "push", "origin", "HEAD")

    def pull(each):
        each.git("dotfiles", "pull", "--ff-only")
        is_well(each)

    # Monday: the laptop takes in what was copied by hand. The server has the same copies, one of them edited.
    for each in (laptop, server):
        for name in ("gpu", "notes", "blog"):
            each.skill(f".claude/skills/{name}")
        each.link(".config/skilld", each / "dotfiles/skilld")
    server.skill(".claude/skills/notes", description="Edited on the server.")
    laptop.git("hub.git", "init", "--bare")
    laptop.git(".", "clone", hub, "dotfiles")
    laptop.write("dotfiles/skilld/config.toml", CONFIG.replace("$WORK", "~/work"))
    laptop.skill("work/skills/deploy")
    (laptop / "dotfiles/skills").mkdir()
    laptop.run("host", "desk")
    laptop.run("adopt", "--all", "--yes")
    push(laptop)
    server.git(".", "clone", hub, "dotfiles")
    server.run("host", "server-1")
    server.run("resolve", "--all", "--keep", "copy", "--yes")
    push(server)

    # Tuesday: the laptop hears that it is behind, and installs a skill.
    laptop.git("dotfiles", "fetch")
    assert "1 commit behind what git last fetched" in laptop.run("status", code=3).stdout
    pull(laptop)
    assert laptop.json("status", code=3)["roots"][0]["behind"] == 0
    laptop.skill("upstream/api-read")
    laptop.commit("upstream")
    laptop.run("install", f"file://{laptop.path}/upstream", "--all", "--yes")

    # Wednesday: sets are shared, and their use is not. One is for a project that the server lacks.
    laptop.run("set", "add", "backend", "api-*", "root:work")
    laptop.run("set", "add", "writing", "blog")
    laptop.run("set", "use", "writing")
    laptop.commit("shop")
    laptop.run("set", "use", "backend", "--project", "-C", "shop")
    push(laptop)
    pull(server)
    server.run("set", "use", "backend")

    # Thursday: the server updates the installed skill, and adds one that joins a set.
    laptop.skill("upstream/api-read", description="Newer.")
    laptop.commit("upstream")
    server.run("update", "--safe")
    server.run("add", "api-write", "--yes", "--file", server.skill("drafts/api-write") / "SKILL.md")
    push(server)
    pull(laptop)

    # Friday: the laptop moves a skill to a root that only it has, and deletes another.
    laptop.run("move", "notes", "--root", "work", "--yes")
    laptop.run("delete", "blog", "--yes")
    push(laptop)
    pull(server)

    assert (linked(laptop), linked(server)) == ([], ["api-read", "api-write", "gpu"])
    assert linked(laptop, "shop/.claude/skills") == ["api-read", "api-write", "deploy", "notes"]
    assert "Edited on the server." in (laptop / "work/skills/notes/SKILL.md").read_text()
    assert snapshot(laptop / "dotfiles/skills").keys() == snapshot(server / "dotfiles/skills").keys()
    assert laptop.events("problem.opened") == []
    assert {each["code"] for each in server.events("problem.opened")} == {"conflict"}  # Monday's copies
