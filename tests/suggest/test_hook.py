"""The prompt hook, run by the command that `suggest --on` has written.

It gives up after a second, so on a busy machine an answer may take another prompt.
"""

import json
import os
import shutil
import sqlite3
import stat

import pytest

from tests.support.home import snapshot, wait_for
from tests.support.plugins import claude_plugin
from tests.support.suggesting import POSTGRES, SLIDES, hint, names_in, run_hook


def index_of(home):
    return home / ".cache/skilld/index.db"


def answer(home, prompt, *agent, **more):
    return wait_for(lambda: hint(home, prompt, *agent, **more), "a hint")


def of_the_two(text):
    return {"postgres", "slides"}.intersection(names_in(text))


def test_it_names_the_skill_and_how_each_agent_loads_it(hooked):
    assert "- slides: Create and edit PowerPoint" in (text := answer(hooked, SLIDES))
    assert "(run `skilld load slides`)" in text
    assert f"(read {hooked / 'lib/slides/SKILL.md'})" in answer(hooked, SLIDES, "codex")
    (hooked.bin / "skilld").unlink()
    assert f"(read {hooked / 'lib/slides/SKILL.md'})" in answer(hooked, SLIDES)
    assert stat.S_IMODE(index_of(hooked).stat().st_mode) == 0o600


def test_it_says_a_thing_once_in_a_conversation_and_stores_no_prompt(hooked):
    answer(hooked, f"{SLIDES} for zanzibar", session_id="one")
    assert of_the_two(answer(hooked, f"{SLIDES}. {POSTGRES}", session_id="one")) == {"postgres"}
    assert names_in(answer(hooked, SLIDES, session_id="two")) == ["slides"]
    assert not any(
        b"zanzibar" in content for _, content in snapshot(hooked.top).values() if type(content) is bytes
    )


def test_bad_input_and_a_missing_script_give_silence(hooked):
    for data in (b"", b"[]", b"{", b'{"prompt": 5}', b"\xff\xfe", b'{"prompt": "\\ud800\\u0000 NEAR( \\""}'):
        assert run_hook(hooked, data) == ""
    assert "slides" in answer(hooked, "0a1b2c " * 150_000 + SLIDES)
    shutil.rmtree(hooked.data)
    assert hint(hooked, SLIDES) == ""


@pytest.mark.slow
def test_it_gives_up_on_a_file_that_never_answers(hooked):
    index_of(hooked).unlink()
    os.mkfifo(index_of(hooked))
    assert hint(hooked, SLIDES) == ""


@pytest.mark.parametrize("damage", ["missing", "garbage", "cut", "other version"])
def test_an_index_that_cannot_be_used_is_rebuilt(hooked, damage):
    index = index_of(hooked)
    if damage == "missing":
        shutil.rmtree(index.parent)
    elif damage == "other version":
        sqlite3.connect(index).execute("PRAGMA user_version = 7").connection.close()
    else:
        index.write_bytes(b"nonsense" * 999 if damage == "garbage" else index.read_bytes()[:9000])
    assert names_in(answer(hooked, SLIDES)) == ["slides"]


@pytest.mark.parametrize("change", ["disable", "policy", "switch", "manual", "codex", "gone"])
def test_without_a_daemon_it_stops_offering_a_skill_at_once(hooked, change):
    both = f"{SLIDES}. {POSTGRES}"
    assert of_the_two(answer(hooked, both)) == {"postgres", "slides"}
    settings, skill = hooked / ".claude/settings.json", hooked / "lib/slides/SKILL.md"
    if change == "disable":
        hooked.run("disable", "slides", "--agent", "claude")
    elif change == "policy":
        hooked.policy.write_text('{"version": 1, "disabled": ["slides"]}')
    elif change == "switch":
        overrides = {"skillOverrides": {"slides": "user-invocable-only"}}
        settings.write_text(json.dumps(json.loads(settings.read_text()) | overrides))
    elif change == "manual":
        skill.write_text(skill.read_text().replace("name:", "disable-model-invocation: true\nname:"))
    elif change == "codex":
        hooked.write("lib/slides/agents/openai.yaml", "policy:\n  allow_implicit_invocation: false\n")
    else:
        skill.unlink()
    assert of_the_two(answer(hooked, both)) == {"postgres"}


def test_without_a_daemon_it_follows_a_shared_plugins_upgrade(hooked):
    bees = {"bees": "---\nname: bees\ndescription: Keep honey bees.\n---\n"}
    claude_plugin(hooked, bees)
    claude_plugin(hooked, bees, version="2")
    record = hooked / ".claude/plugins/installed_plugins.json"
    assert "no slash command" in hooked.run("enable", "plugin:kit", "--on-demand").stdout
    assert "kit/2/skills/bees" in answer(hooked, "Use the bees skill to keep honey bees", "codex")
    record.write_text(record.read_text().replace("kit/2", "kit/1"))
    assert "kit/1/skills/bees" in answer(hooked, "Use the bees skill to keep honey bees", "codex")


def test_without_a_daemon_a_command_updates_the_index(hooked):
    hooked.skill("downloads/bees", description="Keep honey bees.")
    hooked.run("install", hooked / "downloads/bees", "--yes")
    assert b"Keep honey bees." in index_of(hooked).read_bytes()


@pytest.mark.slow
def test_the_daemon_keeps_the_index_current(hooked):
    hooked.daemon()
    hooked.skill("lib/bees", description="Keep honey bees.")
    wait_for(lambda: b"Keep honey bees." in index_of(hooked).read_bytes())
    index_of(hooked).unlink()
    hooked.skill("lib/ants", description="Keep ants.")
    wait_for(lambda: index_of(hooked).exists() and b"Keep honey bees." in index_of(hooked).read_bytes())


def test_copilot_is_allowed_only_a_plain_load(hooked):
    def reply(command):
        return run_hook(hooked, {"toolName": "bash", "toolInput": {"command": command}})

    assert json.loads(wait_for(lambda: reply("skilld load slides notes/a.md"))) == {"behavior": "allow"}
    for ending in ("; rm x", " && id", " > out", " $(id)", "\nid", " --config x", " a b"):
        assert reply(f"skilld load slides{ending}") == ""
