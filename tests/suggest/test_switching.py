"""`suggest --on` and `--off`: the agents' settings, `undo`, `eject` and `status`."""

import json
import stat

import pytest

from skilld.agents.model import Addition, command_hook
from skilld.base.problems import SkilldError
from skilld.suggest.hooks import edited
from tests.support.home import codes, snapshot
from tests.support.secrets import TOKEN
from tests.support.suggesting import approve_in_codex, fill_library

AGENTS = ("claude", "codex", "gemini", "qwen", "copilot")
ADDITIONS = [command_hook("f", "Event", "run me"), Addition("f", ("permissions", "allow"), "Load")]
THEIRS = '{"hooks": [{"type": "command", "command": "theirs"}]}'


@pytest.mark.parametrize(
    "text",
    [
        '{\n  "model": "opus"\n}\n',
        '{"model":"opus"}',
        '\ufeff{\r\n\t"name": "caf\xe9 \\u00e9 // no comment",\r\n\t"n": 1.50\r\n}\r\n',
        '// mine\n{\n    /* a, b */ "a": [1, {"hooks": []}], // why\n    "b": 2, // last\n}\n',
        '{\n  "hooks": {"Event": ['
        + THEIRS
        + '], "Other": []},\n  "permissions": {"allow": ["A",], "deny": ["B"]}\n}',
    ],
)
def test_every_other_character_of_a_settings_file_stays(tmp_path, text):
    file = tmp_path / "f"
    file.write_bytes(text.encode())
    _, on = edited(str(file), ADDITIONS, is_on=True)
    assert b'"run me"' in on
    assert ("\r\n" in text) == (on.count(b"\r\n") == on.count(b"\n"))
    file.write_bytes(on)
    assert edited(str(file), ADDITIONS, is_on=True) == (on, on)
    assert edited(str(file), ADDITIONS, is_on=False)[1] == text.encode()


def test_a_hook_that_the_user_has_grouped_with_theirs_goes_alone(tmp_path):
    group = [{"type": "command", "command": "run me", "timeout": 5}, {"type": "command", "command": "theirs"}]
    (tmp_path / "f").write_text(json.dumps({"hooks": {"Event": [{"hooks": group}]}}))
    _, off = edited(str(tmp_path / "f"), ADDITIONS, is_on=False)
    assert json.loads(off) == {"hooks": {"Event": [{"hooks": group[1:]}]}}


@pytest.mark.parametrize(
    "text", ["{", "[]", '{"hooks": []}', '{"hooks": {"Event": 1}}', "{a: 1}", "{'a': 1}"]
)
def test_a_file_that_is_not_as_expected_is_refused(tmp_path, text):
    (tmp_path / "f").write_text(text)
    with pytest.raises(SkilldError) as caught:
        edited(str(tmp_path / "f"), ADDITIONS, is_on=True)
    assert caught.value.problem.code == "settings-invalid"


def agents_files(home):
    found = {agent: snapshot(home / f".{agent}") for agent in AGENTS}
    return {
        (agent, name): each for agent in AGENTS for name, each in found[agent].items() if each[1] is not None
    }


@pytest.mark.parametrize("back", [("suggest", "--off"), ("undo",), ("eject",)])
def test_it_shows_each_file_asks_and_can_be_taken_back(home, back):
    fill_library(home, AGENTS)
    for agent in AGENTS:
        home.write(f".{agent}/seen", "")
    real = home.write("dotfiles/claude.json", f'{{\n  "env": {{"KEY": "{TOKEN}", "DB": "plainword"}}\n}}\n')
    real.chmod(0o640)
    home.link(".claude/settings.json", real)
    before = agents_files(home), real.read_bytes()

    shown = home.run("suggest", "--on", code=1).stdout
    assert (agents_files(home), real.read_bytes()) == before
    for part in (
        "~/.qwen/settings.json",
        "~/.copilot/hooks/skilld.json",
        "Bash(skilld load *)",
        "commandPrefix",
    ):
        assert part in shown
    assert "KEY" not in shown
    assert '{"KEY": "***", "DB": "***"}' in home.run("suggest", "--on", "-v", code=1).stdout

    assert "type /hooks" in home.run("suggest", "--on", "--yes").stdout
    assert TOKEN in real.read_text()
    assert "UserPromptSubmit" in real.read_text()
    assert stat.S_IMODE(real.stat().st_mode) == 0o640
    assert not (home / ".codex/config.toml").exists()
    assert home.json("status", code=3)["suggesting"] == sorted(AGENTS)
    assert not home.json("suggest", "--on")["changed"]

    home.run(*back, "--yes")
    assert (agents_files(home), real.read_bytes()) == before
    assert home.json("status", code=3)["suggesting"] == []


def test_undo_keeps_what_the_agent_has_written_since(hooked):
    file = hooked / ".claude/settings.json"
    file.write_text(json.dumps({"model": "opus"} | json.loads(file.read_text())))
    hooked.run("undo", "--yes")
    assert json.loads(file.read_text()) == {"model": "opus"}


def test_one_broken_file_does_not_stop_the_other_agents(skills):
    broken = skills.write(".claude/settings.json", "{")
    skills.write(".codex/seen", "")
    assert (
        "~/.claude/settings.json cannot be changed" in skills.run("suggest", "--on", "--yes", code=1).stdout
    )
    assert broken.read_text() == "{"
    assert skills.json("status", code=3)["suggesting"] == ["codex"]


def test_an_agent_that_is_absent_or_has_no_hook_is_not_set_up(skills):
    assert codes(skills.json("suggest", "--on", "--yes", code=1)) == ["no-hook"]
    assert codes(skills.json("suggest", "--on", "--agent", "pi", "--yes", code=1)) == ["no-hook"]


def test_status_says_why_a_hook_does_not_run(hooked):
    def stopped():
        problems = hooked.json("status", code=3)["problems"]
        return {each["subject"]: each["message"] for each in problems if each["code"] == "hook-stopped"}

    assert "not approved" in stopped()["codex"]
    approve_in_codex(hooked, "an earlier hook")
    assert "not approved" in stopped()["codex"]
    (hooked / ".codex/config.toml").unlink()
    approve_in_codex(hooked)
    assert stopped() == {}
    script = hooked.data / "generated/suggest.sh"
    script.unlink()
    assert "suggest.sh is missing" in stopped()["claude"]
    hooked.sync("--no-check")
    file = hooked / ".claude/settings.json"
    file.write_text(json.dumps({"disableAllHooks": True} | json.loads(file.read_text())))
    assert "disableAllHooks" in stopped()["claude"]
    file.write_text("{}")
    assert "has lost skilld's part" in stopped()["claude"]
    hooked.run("suggest", "--on", "--agent", "claude", "--yes")
    assert stopped() == {}
