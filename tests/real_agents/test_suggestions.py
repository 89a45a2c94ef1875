"""With each real agent, a scripted model follows the hook's hint, under the agent's default permissions."""

import json
import re
import subprocess

import pytest
import tomli_w

from skilld.agents import registry
from skilld.agents.context import Choices, Setting
from tests.real_agents.scripted_model import scripted_model
from tests.support.suggesting import SLIDES, fill_library

pytestmark = pytest.mark.agents

# Each agent's arguments, its tool, and that tool's arguments for a command or a path.
AGENTS = {
    "claude": (["-p"], "Bash", lambda line: {"command": line}),
    "codex": (
        ["exec", "--model", "m", "--disable", "plugins", "--dangerously-bypass-hook-trust"],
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
    with scripted_model(*((tool, step) for step in steps)) as (network, model):
        cache = str(home.top / "cache")
        start = registry()[agent].recipe().start(Setting(model.url, SLIDES, cache, Choices({}, {}), ""))
        for name, settings in start.files.items():
            home.write(
                f".{agent}/{name}", (tomli_w.dumps if name.endswith(".toml") else json.dumps)(settings)
            )
        home.run("enable", "*", "--on-demand")
        home.run("suggest", "--on", "--yes")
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
