"""skilld's account of each agent's skills against the agent's own, as real plugins come, change and go."""

import json
import re
import subprocess

import pytest

from skilld.agents import registry
from skilld.agents.probes import Reply, Setting
from tests.support.plugins import LAYOUTS, marketplace

pytestmark = pytest.mark.agents

AGENTS = ("claude", "codex", "gemini")
URL = "https://git.example.test/shop.git"
QUIET = {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1", "GEMINI_CLI_NO_RELAUNCH": "true", "NO_COLOR": "1"}


def run(home, *command, stdin=""):
    env = {**home.env, **QUIET, "GEMINI_CLI_TRUST_WORKSPACE": "true"}
    result = subprocess.run(
        list(map(str, command)),
        env=env,
        cwd=home / "work",
        input=stdin,
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def own_account(home, agent):
    """Return the names of the skills that the agent loads in this home, with its plugins."""
    if agent == "codex":
        listed = re.findall(r"\\n- (\S+): \(file: ", run(home, "codex", "debug", "prompt-input", "hi"))
        names = [name for name in listed if not (home / ".codex/skills/.system" / name).exists()]
    else:
        probe = registry()[agent].probe
        start = probe.ask(Setting(str(home / "work"), str(home / "debug.log"), ""))
        stdout = run(
            home, agent, *start.arguments, stdin="".join(f"{json.dumps(each)}\n" for each in start.requests)
        )
        names = [skill.name for skill in probe.read(Reply(stdout)).skills if skill.path]
    return sorted(name.rpartition(":")[2] for name in names)


def assert_all_agree(home):
    home.sync("--no-check")
    rows = home.json("list", "--matrix")["matrix"]
    accounts = {agent: own_account(home, agent) for agent in AGENTS}
    for agent, names in accounts.items():
        cells = [(row["name"], row["agents"][agent]) for row in rows]
        assert sorted(name for name, cell in cells if cell["path"]) == names, agent
    return accounts


def extension(home, name):
    home.write(f"{name}/gemini-extension.json", json.dumps({"name": name, "version": "1.0.0"}))
    home.skill(f"{name}/skills/of-{name}")
    home.skill(f"{name}/skills/group/too-deep")
    return home / name


@pytest.fixture
def shop(home):
    home.configure("lib", agents=AGENTS, more='[discovery]\ntimeout = "5m"\n')
    home.skill("lib/own")
    for folder in ("work", ".codex"):
        (home / folder).mkdir()
    return marketplace(home)


def test_the_counts_agree_through_sharing_an_upgrade_a_disable_and_an_uninstall(home, shop):
    home.git(shop, "init")
    home.commit(shop)
    home.git(shop, "config", "--global", f"url.{shop}.insteadOf", URL)
    run(home, "claude", "plugin", "marketplace", "add", URL)
    run(home, "codex", "plugin", "marketplace", "add", shop)
    run(home, "claude", "plugin", "install", "deep@shop", "--scope", "project")
    for name in LAYOUTS:
        run(home, "claude", "plugin", "install", f"{name}@shop")
        run(home, "codex", "plugin", "add", f"{name}@shop")
    (home / "work/.claude/settings.json").unlink()  # what follows is about the user's plugins
    run(home, "gemini", "extensions", "install", extension(home, "copied"), "--consent")
    run(home, "gemini", "extensions", "link", extension(home, "linked"), "--consent")
    accounts = assert_all_agree(home)
    for agent in ("claude", "codex"):
        folders = (folder for layout in LAYOUTS.values() for folder in getattr(layout, agent).split())
        assert accounts[agent] == sorted(["own", *(folder.split("/")[-1] for folder in folders)])
    for plugin in (each for each in home.json("status", code=3)["plugins"] if each["agent"] == "claude"):
        assert f"Skills ({plugin['skills']})" in run(home, "claude", "plugin", "details", plugin["id"])

    home.run("enable", "plugin:adds", "plugin:linked")
    home.skill("shop/adds/skills/newer")
    manifest = shop / "adds/.claude-plugin/plugin.json"
    manifest.write_text(manifest.read_text().replace("1.0.0", "1.1.0"))
    home.commit(shop)
    run(home, "claude", "plugin", "marketplace", "update", "shop")
    run(home, "claude", "plugin", "update", "adds@shop")
    for names in assert_all_agree(home).values():
        assert [names.count(name) for name in ("a", "b", "newer", "of-linked")] == [1, 1, 1, 1]

    run(home, "claude", "plugin", "disable", "deep@shop")
    run(home, "claude", "plugin", "uninstall", "adds@shop")
    run(home, "codex", "plugin", "remove", "plain@shop")
    run(home, "gemini", "extensions", "disable", "linked")
    run(home, "gemini", "extensions", "uninstall", "copied")
    assert assert_all_agree(home)["gemini"] == ["b", "own"]  # Codex still has `adds`


def test_context_counts_the_plugins_skills_and_runs_nothing_of_theirs(home, shop):
    touch = {"command": "touch", "args": [str(home / "ran")]}
    hooks = {"SessionStart": [{"hooks": [{"type": "command", "command": f"touch {home / 'ran'}"}]}]}
    for folder in (shop / "adds", extension(home, "copied")):
        home.write(folder / "hooks/hooks.json", json.dumps({"hooks": hooks}))
        home.write(folder / ".mcp.json", json.dumps({"mcpServers": {"touch": touch}}))
    manifest = {"name": "copied", "version": "1.0.0", "mcpServers": {"touch": touch}}
    home.write("copied/gemini-extension.json", json.dumps(manifest))
    home.skill("shop/adds/extra/folder", name="other-name")
    for agent, verb in (("claude", "install"), ("codex", "add")):
        run(home, agent, "plugin", "marketplace", "add", shop)
        run(home, agent, "plugin", verb, "adds@shop")
    run(home, "gemini", "extensions", "install", home / "copied", "--consent")
    home.sync("--no-check")
    (home / "ran").unlink(missing_ok=True)
    measured = home.json("check", "context")["agents"]
    assert {
        each["agent"]: {skill["name"]: skill["shown"] for skill in each["skills"]} for each in measured
    } == {
        "claude": dict.fromkeys(("own", "a", "b", "other-name"), "full"),
        "codex": dict.fromkeys(("own", "b", "other-name"), "name"),
        "gemini": dict.fromkeys(("own", "of-copied"), "full"),
    }
    assert not (home / "ran").exists()
