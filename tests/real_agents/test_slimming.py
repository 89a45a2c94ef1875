"""Placements as real Claude and Codex see them."""

import json
import subprocess

import pytest

from skilld.agents import registry
from skilld.agents.model import Environment
from skilld.checks.discovery.probe import Program, ask, find_program
from tests.support.records import decide

pytestmark = pytest.mark.agents


def test_project_skill_and_shell(home, monkeypatch):
    monkeypatch.setenv("PATH", home.env["PATH"])
    home.configure("lib")
    for name in ("pdf", "deploy"):
        home.skill(f"lib/{name}", description="Does one thing. " + "And a great deal more. " * 20)
    home.commit("shop")
    home.commit("other")
    home.sync()
    identifier = decide(home, "--set", "pdf=trigger:pdf,form", "--set", "deploy=project:~/shop")
    receipt = home.json("slim", "apply", identifier, "--yes")
    tokens = receipt["startupTokens"]
    assert (len(receipt["done"]), tokens["effect"]) == (2, "shortened")
    assert tokens["after"]["value"] < tokens["before"]["value"] / 4
    for agent in map(registry().get, ("claude", "codex")):
        program = Program(
            agent, find_program(agent), Environment(str(home.path), {}), str(home.top / "cache"), 60
        )
        [shell] = ask(program).skills
        assert "slim restore pdf" in (home / shell.path).read_text()
        assert "deploy" in [skill.name for skill in ask(program, cwd=str(home / "shop")).skills]
        assert "deploy" not in [skill.name for skill in ask(program, cwd=str(home / "other")).skills]


def test_plugin_is_switched_whole_by_claude(home):
    home.configure("lib")
    home.skill("shop/tools/skills/tool")
    home.write("shop/tools/.claude-plugin/plugin.json", '{"name": "tools"}')
    manifest = {
        "name": "shop",
        "owner": {"name": "Test"},
        "plugins": [{"name": "tools", "source": "./tools"}],
    }
    home.write("shop/.claude-plugin/marketplace.json", json.dumps(manifest))
    for command in (["marketplace", "add", home / "shop"], ["install", "tools@shop"]):
        subprocess.run(["claude", "plugin", *command], env=home.env, cwd=home.path, check=True, timeout=120)
    [row] = home.json("slim", "audit")["inventory"]["skills"]
    assert (row["name"], row["managementPolicy"]) == ("tool", "managed")
    receipt = home.json("slim", "apply", decide(home, "--plugin", "claude:tools@shop=off"), "--yes")
    assert [each["name"] for each in receipt["done"]] == ["claude:tools@shop"]
    assert [
        receipt[key]["claude"]["plugins"]["tools@shop"] for key in ("settingsBefore", "settingsAfter")
    ] == [True, False]
