"""A project's skills, as the real Claude Code, Codex and Gemini CLI load them."""

import os

import pytest

from skilld.agents import registry
from skilld.agents.model import Environment
from skilld.checks.discovery.probe import Program, find_program, prepared, read_reply, run_agent
from tests.support.home import Home, skill_text

pytestmark = pytest.mark.agents
AGENTS = ("claude", "codex", "gemini")


@pytest.fixture(autouse=True)
def _programs(home, monkeypatch):
    monkeypatch.setenv("PATH", home.env["PATH"])


def loaded(home, name, project):
    """The real folders of the project's skills that the agent loads there, beside the home's."""
    agent = registry()[name]
    program = Program(
        agent, find_program(agent), Environment(str(home.path), {}), str(home.top / "cache"), 120
    )
    with prepared(program, with_skills=True) as (scratch, setting):
        setting = setting._replace(cwd=str(project))
        start = agent.probe.ask(setting)
        start = start._replace(variables={**start.variables, "GEMINI_CLI_TRUST_WORKSPACE": "true"})
        skills = read_reply(agent, run_agent(program, scratch, setting, start)).skills
    folders = {os.path.realpath(os.path.dirname(each.path)) for each in skills if each.path}
    return {os.path.relpath(each, project) for each in folders if each.startswith(f"{project}/")}


def listed(home, agent, project):
    rows = home.json("list", "--project", cwd=project)["skills"]
    return {
        os.path.relpath(os.path.realpath(each["path"]), project) for each in rows if agent in each["agents"]
    }


def linked(home, name, text=None):
    home.write(f"shop/.agents/skills/{name}/SKILL.md", text or skill_text(name))
    home.link(f"shop/.claude/skills/{name}", f"../../.agents/skills/{name}")


def test_list_names_the_copy_that_each_agent_gets_and_check_names_each_that_one_lacks(home):
    shop = home / "shop"
    for name in ("fine", "mine", "other-folder", "in-gemini-too", "in-codex-too"):
        linked(home, name)
    for folder in ("twin-a", "twin-b"):
        linked(home, folder, skill_text("twin"))
    linked(home, "hi", "hi\n")
    linked(home, "nameless", "---\ndescription: Does a thing.\n---\n")
    linked(home, "marked", "\ufeff" + skill_text("marked"))
    linked(home, "long", skill_text("long") + "A line.\n" * 600)
    linked(home, "crlf", skill_text("crlf").replace("\n", "\r\n"))
    for folder in (
        *(".claude/skills/claudes", ".codex/skills/codexs", ".gemini/skills/geminis"),
        *(".agents/skills/category/deep", ".claude/skills/category/deeper"),
        *(".agents/skills/two", ".claude/skills/two", ".claude/skills/back"),
        *(".gemini/skills/in-gemini-too", ".codex/skills/in-codex-too"),
    ):
        home.skill(shop / folder)
    home.link(shop / ".agents/skills/back", "../../.claude/skills/back")
    for target in (home.claude, home.common):
        home.skill(target / "mine")
    home.skill(home.claude / "elsewhere", name="other-folder")
    home.commit(shop)
    real = {agent: loaded(home, agent, shop) for agent in AGENTS}
    assert sum("twin" in each for each in real["gemini"]) == 1
    real["gemini"] = {each.replace("twin-b", "twin-a") for each in real["gemini"]}  # it promises no order
    assert real == {agent: listed(home, agent, shop) for agent in AGENTS}

    def names(folders):
        return {os.path.basename(each) for each in folders}

    checks = home.json("check", "--project", cwd=shop, code=1)["checks"]
    failing = {each["skill"] for each in checks["lint"]["findings"] if each["agents"]}
    failing |= names(each["subject"] for each in checks["links"]["problems"] if each["severity"] == "error")
    everything = names(each["path"] for each in home.json("list", "--project", cwd=shop)["skills"])
    with_all = set.intersection(*map(names, real.values()))
    assert failing == everything - with_all - {"mine"}  # which only this home keeps from Claude


def test_a_fresh_clone_passes_the_check_and_each_agent_loads_what_was_shared(home, tmp_path_factory):
    home.configure("lib")
    home.write(home.skill("lib/shared") / "scripts/go", "#!/bin/sh\n").chmod(0o755)
    home.skill("shop/.claude/skills/adopted")
    home.commit("shop")
    home.run("install", "shared", "--project", "--yes", cwd=home / "shop")
    home.run("add", "added", "--project", "--yes", cwd=home / "shop", stdin=skill_text("added"))
    home.run("adopt", "--project", "--yes", cwd=home / "shop")
    home.commit("shop")
    teammate = Home(tmp_path_factory.mktemp("teammate"))
    teammate.git(".", "clone", home / "shop", "clone")
    teammate.run("check", "--project", "--strict", cwd=teammate / "clone")
    teammate.run("outdated", "--project", cwd=teammate / "clone")
    expected = {f".agents/skills/{name}" for name in ("shared", "added", "adopted")}
    assert {agent: loaded(teammate, agent, teammate / "clone") for agent in AGENTS} == dict.fromkeys(
        AGENTS, expected
    )
