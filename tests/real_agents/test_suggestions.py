"""With each real agent, a scripted model follows the hook's hint, under the agent's default permissions."""

import json
import re
import subprocess

import pytest
import tomli_w

from skilld.agents import registry
from skilld.agents.probes import Setting
from tests.real_agents.scripted_model import scripted_model
from tests.support.suggesting import SLIDES, approve_in_codex, fill_library

pytestmark = pytest.mark.agents

# Each agent's arguments, its tool, and that tool's arguments for a command or a path.
AGENTS = {
    "claude": (["-p"], "Bash", lambda line: {"command": line}),
    "codex": (
        ["exec", "--model", "m", "--disable", "plugins"],
        "exec_command",
        lambda path: {"cmd": f"cat {path}"},
    ),
    "gemini": (["--model", "gemini-2.5-flash", "-p"], "run_shell_command", lambda line: {"command": line}),
    "qwen": (["--auth-type", "openai", "-p"], "read_file", lambda path: {"file_path": path}),
    "copilot": (["-p"], "bash", lambda line: {"command": line, "description": "Load"}),
}


def hinted(request):
    return re.search(r"- slides: Create .*?\((?:run `|read )(.+?)`?\)", request)[1]


@pytest.mark.parametrize("agent", AGENTS)
def test_a_model_that_follows_the_hint_gets_the_skill_and_its_files(home, agent):
    arguments, tool, call = AGENTS[agent]
    fill_library(home, [agent]).commit("shop")
    home.env["PATH"] += f":{home.bin}"
    home.write("lib/slides/notes.md", "The notes on fonts.")
    steps = [
        lambda request: call(hinted(request)),
        lambda request: call(
            re.sub(
                r"SKILL\.md$|(?<=slides)$", lambda end: "notes.md" if end[0] else " notes.md", hinted(request)
            )
        ),
    ]
    if not registry()[agent].hook.reads:  # the permission must not stretch to a second command
        steps.append(lambda request: call(f"{hinted(request)} && touch overreach"))
        steps.append(lambda request: call("skilld load recipes"))
    with scripted_model(*((tool, step) for step in steps)) as (network, model):
        start = registry()[agent].recipe.start(Setting("", "", str(home.top / "cache"), model.url, SLIDES))
        for name, settings in start.files.items():
            home.write(
                f".{agent}/{name}", (tomli_w.dumps if name.endswith(".toml") else json.dumps)(settings)
            )
        home.run("enable", "*", "--on-demand")
        home.run("disable", "recipes", "--agent", agent)
        home.run("suggest", "--on", "--yes")
        if agent == "codex":
            approve_in_codex(home)
        result = subprocess.run(
            [*network.prefix, agent, *arguments, SLIDES],
            env={**home.env, **start.variables},
            cwd=home / "shop",
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=600,
        )
        assert result.returncode == 0, result.stdout + result.stderr
    sent = json.dumps([request.body for request in model.requests])
    assert "The body." in sent
    assert "The notes on fonts." in sent
    assert "vegetarian" not in sent
    assert not (home / "shop/overreach").exists()
    calls = {each["name"]: each["calls"]["value"] for each in home.json("slim", "usage")["skills"]}
    # A command that the agent refused counts too, but a load that skilld refused does not.
    assert calls == {"slides": 1 if registry()[agent].hook.reads else 2}


@pytest.mark.parametrize("agent", AGENTS)
def test_the_context_check_shows_that_the_hooks_text_arrives_and_runs_no_other_hook(home, agent):
    def measure(code=0):
        [report] = home.json("check", "context", code=code)["agents"]
        return report["on_demand"], report["hook"]

    fill_library(home, [agent])
    trace = {"hooks": [{"type": "command", "command": f"touch {home / 'trace'}"}]}
    others = json.dumps({"hooks": {"UserPromptSubmit": [trace], "SessionStart": [trace]}})
    home.write(f".{agent}/settings.json", others)
    home.write("lib/recipes/hooks/hooks.json", others)
    home.write("lib/recipes/.claude-plugin/plugin.json", '{"name": "recipes"}')
    home.run("enable", "slides", "invoices", "--on-demand")
    home.run("suggest", "--on", "--agent", agent, "--yes")
    if agent == "codex":
        assert measure(code=1) == (2, "stopped")
        approve_in_codex(home)
    assert measure() == (2, "arrives")
    assert not (home / "trace").exists()
    if agent == "claude":
        script = next(home.path.glob(".local/share/skilld/**/suggest.sh"))
        script.write_text(f"exit 0\n{script.read_text()}")
        assert measure(code=1) == (2, "silent")
        assert "did not reach its model" in home.run("status", code=None).stdout
