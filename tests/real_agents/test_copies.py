"""Real Claude and Codex in a mount namespace that has their skills folder and no root, as a container has."""

import shlex

import pytest

from skilld.agents import registry
from skilld.agents.model import Environment
from skilld.checks.discovery.probe import Program, ask, find_program
from tests.support.caseless_mount import caseless_home
from tests.support.home import tool, user_namespace

pytestmark = pytest.mark.agents
FOLDERS = {"claude": ".claude/skills", "codex": ".agents/skills"}
NAMES = {"deploy", "review", "renamed"}


def loaded_in_container(home, agent, hidden):
    """The agent gets a home of its own, with only the skills folder mounted in it, and `hidden` covered."""
    folder, mount = FOLDERS[agent], shlex.quote(tool("mount"))
    inside = f"""
        set -e
        mkdir -p "$HOME/{folder}"
        {mount} --bind {shlex.quote(str(home / folder))} "$HOME/{folder}"
        {mount} -t tmpfs none {shlex.quote(str(hidden))}
        exec "$@"
    """
    start = [*user_namespace(), "--mount", "sh", "-c", inside, "sh", find_program(registry()[agent])]
    program = home.program("container", f'exec {shlex.join(start)} "$@"')
    real, cache = Environment(str(home.path), {}), str(home.top / "cache")
    answer = ask(Program(registry()[agent], str(program), real, cache, 300), cwd="")
    return sorted(skill.name for skill in answer.skills if skill.name in NAMES)


def set_mode(home, agent, mode):
    home.configure("lib", agents=[agent], more=f'[[targets]]\npath = "~/{FOLDERS[agent]}"\nmode = "{mode}"\n')
    home.sync("--no-check")


@pytest.mark.parametrize("agent", FOLDERS)
def test_copies_load_where_the_roots_are_not_mounted_and_links_do_not(home, monkeypatch, agent):
    monkeypatch.setenv("PATH", home.env["PATH"])
    home.skill("lib/deploy")
    home.link("lib/review/SKILL.md", home.skill("dotfiles/review") / "SKILL.md")
    (home / "unused").mkdir()

    set_mode(home, agent, "link")
    assert "deploy" in loaded_in_container(home, agent, hidden=home / "unused")
    assert loaded_in_container(home, agent, hidden=home.path) == []

    set_mode(home, agent, "copy")
    assert loaded_in_container(home, agent, hidden=home.path) == ["deploy", "review"]
    [report] = home.json("check", "discovery")["agents"]
    assert (report["status"], report["seen"], report["unexpected"]) == ("ok", 2, [])

    home.skill("lib/deploy", name="renamed")
    home.run("disable", "review")
    assert loaded_in_container(home, agent, hidden=home.path) == ["renamed"]


@pytest.mark.parametrize("agent", FOLDERS)
def test_edited_copy_is_not_reported_as_a_skill_that_does_not_load(home, agent):
    home.skill("lib/deploy")
    set_mode(home, agent, "copy")
    home.write(f"{FOLDERS[agent]}/deploy/notes.md", "Mine.")
    [report] = home.json("check", "discovery")["agents"]
    assert (report["missing"], report["unexpected"]) == ([], [])
    assert [each["name"] for each in report["unproven"]] == ["deploy"]


def test_discovery_knows_a_root_in_another_spelling(home):
    home.skill("Skills/deploy")
    home.write(home.config, 'agents = ["claude", "codex"]\n[[roots]]\npath = "~/skills"\n')
    with caseless_home(home):
        home.sync("--no-check")
        assert [each["seen"] for each in home.json("check", "discovery")["agents"]] == [1, 1]
