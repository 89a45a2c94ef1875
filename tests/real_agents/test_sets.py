"""Sets and a project's committed skills, as real Claude and Codex see them."""

import shutil

import pytest

from skilld.agents import registry
from skilld.agents.model import Environment
from skilld.checks.discovery.probe import Program, ask, find_program
from tests.support.home import Home

pytestmark = pytest.mark.agents
NAMES = {"always", "api-read", "blog", "committed"}


def seen(home, agent, folder=None):
    program = Program(
        registry()[agent],
        find_program(registry()[agent]),
        Environment(str(home.path), {}),
        str(home.top / "cache"),
        60,
    )
    return sorted(
        skill.name for skill in ask(program, cwd=folder and str(folder)).skills if skill.name in NAMES
    )


@pytest.mark.parametrize("agent", ["claude", "codex"])
def test_each_place_has_exactly_its_skills(home, monkeypatch, tmp_path_factory, agent):
    monkeypatch.setenv("PATH", home.env["PATH"])
    home.configure("lib")
    for name in ("always", "api-read", "blog"):
        home.skill(f"lib/{name}")
    for project in ("shop", "other"):
        home.commit(project)
    home.git("shop", "worktree", "add", "../side")
    home.run("set", "add", "backend", "api-*")
    home.run("set", "add", "writing", "blog")
    home.run("set", "use", "backend")
    assert seen(home, agent) == ["always", "api-read"]
    home.run("set", "use", "writing")
    home.run("set", "use", "backend", "--project", cwd=home / "shop")
    assert seen(home, agent) == ["always", "blog"]
    # A probe in a folder leaves the home's skills out.
    assert seen(home, agent, home / "shop") == seen(home, agent, home / "side") == ["api-read"]
    assert seen(home, agent, home / "other") == []

    home.run("install", home.skill("source/committed"), "--project", "--yes", cwd=home / "shop")
    home.commit("shop")
    teammate = Home(tmp_path_factory.mktemp("teammate"))
    teammate.git(".", "clone", home / "shop", "clone")
    shutil.rmtree(home.path)
    assert seen(teammate, agent, teammate / "clone") == ["committed"]
