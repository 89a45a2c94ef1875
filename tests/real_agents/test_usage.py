"""Usage records, as the real agents write them in a conversation with a scripted model."""

import json
import subprocess
import sys
import tempfile

import pytest

from skilld.agents.known.pi import providers
from skilld.base import processes
from tests.real_agents.scripted_model import scripted_model
from tests.support.home import wait_for

pytestmark = pytest.mark.agents

SKILLS = ("by-user", "attached", "activated", "by-model", "by-subagent", "loaded", "mentioned", "off")
REFUSED = {"command": f"{sys.executable} -P -m skilld load off", "description": "Load"}


def serve(home, agent):
    home.configure("lib", agents=[agent])
    for name in SKILLS:
        home.skill(f"lib/{name}")
    home.sync("--no-check")
    home.run("disable", "off")
    home.commit("shop")


def run(home, network, command, variables):
    result = subprocess.run(
        [*network.prefix, *command],
        env={**home.env, **variables},
        cwd=home / "shop",
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def calls(home):
    return {skill["name"]: skill["calls"]["value"] for skill in home.json("slim", "usage")["skills"]}


def test_qwens_commands_and_subagents(home):
    serve(home, "qwen")
    settings = {"privacy": {"usageStatisticsEnabled": False}, "general": {"enableAutoUpdate": False}}
    home.write(".qwen/settings.json", json.dumps(settings))
    task = {
        "description": "Help",
        "prompt": "Help.",
        "subagent_type": "general-purpose",
        "run_in_background": False,
    }
    script = ("skill", {"skill": "by-model"}), ("agent", task), ("skill", {"skill": "by-subagent"})
    with scripted_model(("run_shell_command", REFUSED), *script) as (network, model):
        variables = {"OPENAI_BASE_URL": f"{model.url}/v1", "OPENAI_API_KEY": "none", "OPENAI_MODEL": "m"}
        command = ["qwen", "--auth-type", "openai", "--yolo", "-p", "/by-user and not /mentioned"]
        run(home, network, command, variables)
    assert calls(home) == {"by-user": 1, "by-model": 1, "by-subagent": 1}


def test_geminis_subagents(home):
    serve(home, "gemini")
    settings = {
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "privacy": {"usageStatisticsEnabled": False},
    }
    home.write(".gemini/settings.json", json.dumps(settings))
    script = (
        ("run_shell_command", REFUSED),
        ("activate_skill", {"name": "by-model"}),
        ("invoke_agent", {"agent_name": "generalist", "prompt": "Help."}),
        ("activate_skill", {"name": "by-subagent"}),
        ("complete_task", {"result": {"response": "Done."}}),
    )
    with scripted_model(*script) as (network, model):
        variables = {
            "GOOGLE_GEMINI_BASE_URL": model.url,
            "GEMINI_API_KEY": "none",
            "GEMINI_CLI_NO_RELAUNCH": "true",
            "GEMINI_CLI_TRUST_WORKSPACE": "true",
        }
        command = ["gemini", "--yolo", "--model", "gemini-2.5-flash", "-p", "Not /mentioned."]
        run(home, network, command, variables)
    assert calls(home) == {"by-model": 1, "by-subagent": 1}


def test_codexs_archived_conversation_counts_once(home):
    serve(home, "codex")
    with scripted_model() as (network, model):
        provider = f'[model_providers.m]\nname = "m"\nbase_url = "{model.url}/v1"'
        home.write(".codex/config.toml", f'model_provider = "m"\nanalytics.enabled = false\n{provider}')
        codex = ["codex", "--disable", "plugins"]
        started = run(home, network, [*codex, "exec", "--json", "$by-user and not mentioned"], {})
        assert calls(home) == {"by-user": 1}
        home.run("slim", "audit")  # this remembers the record under its first path
        run(home, network, [*codex, "archive", json.loads(started.split("\n")[0])["thread_id"]], {})
    assert list(home.path.glob(".codex/sessions/**/*.jsonl")) == []
    assert calls(home) == {"by-user": 1}
    (home / ".local/state/skilld/usage.json").unlink()
    assert calls(home) == {"by-user": 1}


def test_codexs_model_reads_a_skill(home):
    serve(home, "codex")
    read = "exec_command", {"cmd": f"cat {home / 'lib/by-model/SKILL.md'}"}
    with scripted_model(read) as (network, model):
        provider = f'[model_providers.m]\nname = "m"\nbase_url = "{model.url}/v1"'
        home.write(".codex/config.toml", f'model_provider = "m"\nanalytics.enabled = false\n{provider}')
        run(home, network, ["codex", "--disable", "plugins", "exec", "--model", "m", "Not mentioned."], {})
    assert calls(home) == {"by-model": 1}


def test_pis_command_and_its_models_read(home):
    serve(home, "pi")
    reading = "read", {"path": str(home / "lib/by-model/SKILL.md")}
    with scripted_model(reading, ("bash", REFUSED), ("bash", {"command": "skilld load loaded"})) as (
        network,
        model,
    ):
        home.write(".pi/agent/models.json", json.dumps(providers(model.url, "m")))
        command = ["pi", "--no-extensions", "--model", "stand-in/m", "-p", "/skill:by-user and not mentioned"]
        run(home, network, command, {"PI_OFFLINE": "1"})
    assert calls(home) == {"by-user": 1, "by-model": 1, "loaded": 1}


def use_model(home, program, model):
    """Point OpenCode or Kilo at the model, and return the variables that keep it quiet."""
    options = {"baseURL": f"{model.url}/v1", "apiKey": "none"}
    provider = {"npm": "@ai-sdk/openai-compatible", "options": options, "models": {"m": {}}}
    home.write(f".config/{program}/{program}.json", json.dumps({"model": "m/m", "provider": {"m": provider}}))
    quiet = {f"{program.upper()}_DISABLE_{what}": "1" for what in ("AUTOUPDATE", "MODELS_FETCH")}
    return {**quiet, "npm_config_offline": "true"}


def converse_in_version_1(home, program):
    loading = "bash", {"command": "skilld load loaded", "description": "Load"}
    with scripted_model(("skill", {"name": "by-model"}), ("bash", REFUSED), loading) as (network, model):
        command = [program, "run", "--pure", "--title", "t", "--command", "by-user", "Not /mentioned."]
        run(home, network, command, use_model(home, program, model))


def test_kilo(home):
    serve(home, "kilo")
    converse_in_version_1(home, "kilo")
    assert calls(home) == {"by-user": 1, "by-model": 1, "loaded": 1}


def test_opencode_before_and_after_the_upgrade_to_version_2(home):
    serve(home, "opencode")
    converse_in_version_1(home, "opencode")
    assert calls(home) == {"by-user": 1, "by-model": 1, "loaded": 1}
    with (
        scripted_model(("skill", {"id": "by-model"})) as (network, model),
        tempfile.TemporaryFile() as output,
    ):
        variables = {**use_model(home, "opencode", model), "OPENCODE_PASSWORD": "none"}
        server = ("--server", "http://127.0.0.1:4096")

        def api(method, path, **body):
            data = ("--data", json.dumps(body)) if body else ()
            return run(home, network, ["opencode2", "api", *server, method, f"/api/{path}", *data], variables)

        command = [*network.prefix, "opencode2", "serve", "--hostname", "127.0.0.1", "--port", "4096"]
        with processes.started(
            command, subprocess.DEVNULL, output, output, {**home.env, **variables}, home / "shop"
        ):
            wait_for(lambda: "listening" in processes.written(output), patience=300)
            run(home, network, ["opencode2", "run", *server, "--title", "t", "Not @mentioned."], variables)
            wait_for(lambda: len(json.loads(api("GET", "session"))["data"]) == 2, patience=300)  # migrated
            session = json.loads(api("POST", "session", title="t"))["data"]["id"]
            api("POST", f"experimental/session/{session}/skill", id="activated", resume=False)
            asked = len(model.requests)
            api("POST", f"session/{session}/prompt", text="@attached", skills=[{"id": "attached"}])
            wait_for(lambda: len(model.requests) > asked, patience=300)
    assert calls(home) == {"by-user": 1, "by-model": 2, "attached": 1, "activated": 1, "loaded": 1}
