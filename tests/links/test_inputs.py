"""A pass never acts on a doubtful input."""

import json
import os
import stat

import pytest

from skilld.base import locks
from tests.support.home import codes, counts, snapshot


@pytest.fixture
def chosen(synced):
    synced.run("disable", "review")
    return synced


@pytest.mark.parametrize("file", ["config", "policy"])
@pytest.mark.parametrize("damage", [None, "", " \n", "{{{", "[1]", "pipe"])
def test_doubtful_file_is_kept_and_changes_no_link(chosen, file, damage):
    path = getattr(chosen, file)
    path.unlink()
    if damage is not None:
        os.mkfifo(path) if damage == "pipe" else path.write_text(damage)
    (chosen.claude / "deploy").unlink()
    before = snapshot(chosen.path)
    for command in (["sync"], ["disable", "deploy"], ["enable", "review"]):
        assert path.name in chosen.run(*command, code=2).stderr
    assert chosen.json("status", code=2)["problems"][0]["subject"] == str(path)
    assert snapshot(chosen.path) == before


def test_force_accepts_a_vanished_file_but_not_a_damaged_one(chosen):
    chosen.policy.write_text("{{{")
    chosen.run("sync", "--force", code=2)
    chosen.policy.unlink()
    assert counts(chosen.sync("--force")) == (2, 0, 0)
    chosen.config.unlink()
    assert counts(chosen.sync("--force")) == (0, 0, 4)
    assert codes(chosen.sync()) == []


def test_state_belongs_to_one_config(synced):
    other = synced.write("other.toml", 'agents = ["codex"]')
    said = synced.run("--config", other, "sync", code=2).stderr
    assert "~/other.toml" in said
    assert "~/.config/skilld/config.toml" in said
    synced.run("sync", "--force", "--config", "misspelt.toml", code=2)
    assert len(synced.links(synced.claude)) == 2
    synced.run("sync", "--force", env={"SKILLD_CONFIG": str(other)})
    assert synced.links(synced.claude) == {}
    synced.run("sync", code=2)


@pytest.mark.parametrize("later", [{}, {"CLAUDE_CONFIG_DIR": "~/other", "LIB": "/other"}])
def test_environment_of_the_first_pass_stays_in_force(home, later):
    home.write(home.config, '[[roots]]\npath = "$LIB"')
    home.skill("lib/deploy")
    home.sync(env={"CLAUDE_CONFIG_DIR": str(home / "work"), "LIB": str(home / "lib")})
    report = home.sync(env=later)
    assert (codes(report), counts(report)) == (["environment-changed"] * 2, (0, 0, 0))
    assert home.events("problem.opened") == []
    home.sync("--force", env={"LIB": str(home / "lib")})
    assert (home.links("work/skills"), home.links(home.claude)) == ({}, {"deploy": "lib/deploy"})


@pytest.mark.parametrize(
    ("value", "warnings", "later"),
    [("1", ["environment-changed"], ".config/opencode/skills"), ("0", [], ".agents/skills")],
)
def test_variable_that_a_release_did_not_record_moves_no_link_until_it_is_accepted(
    home, value, warnings, later
):
    home.configure("lib", agents=["opencode"])
    home.skill("lib/deploy")
    home.sync()
    variable, file = "OPENCODE_DISABLE_EXTERNAL_SKILLS", home.state / "binding.json"
    binding = json.loads(file.read_text())
    del binding["overrides"][variable]
    file.write_text(json.dumps(binding))
    report = home.sync(env={variable: value, "KIRO_HOME": str(home / "unused")})
    assert (codes(report), counts(report)) == (warnings, (0, 0, 0))
    assert codes(home.sync()) == []
    assert codes(home.sync("--force", env={variable: value})) == []
    assert home.links(later) == {"deploy": "lib/deploy"}


def test_variable_that_would_reveal_an_agent_is_a_warning(home):
    home.configure("lib", agents=None)
    home.sync()
    home.write("moved/settings.json", "{}")
    assert codes(home.sync(env={"KIRO_HOME": str(home / "moved")})) == ["environment-changed"]


def test_another_data_folder_does_not_empty_the_managed_root(home):
    home.skill(home.managed / "deploy")
    home.sync()
    report = home.sync(env={"XDG_DATA_HOME": str(home / "other")})
    assert (codes(report), counts(report)) == (["environment-changed"], (0, 0, 0))


@pytest.mark.parametrize("name", ["ledger.json", "skills.json", "binding.json", "problems.json"])
@pytest.mark.parametrize(
    "damage", ['{"version":1,"li', '{"version":1,"links":{"/x":3},"intended":{},"skills":{"a":[]}}']
)
def test_damaged_state_is_logged_and_survived(synced, name, damage):
    (synced.state / name).write_text(damage)
    assert counts(synced.sync()) == (0, 0, 0)
    synced.sync()
    assert [event["path"] for event in synced.events("state.rebuilt")] == [str(synced.state / name)]


@pytest.mark.parametrize("name", ["ledger.json", "skills.json", "binding.json", "problems.json", "policy"])
def test_file_of_a_newer_version_is_never_overwritten(synced, name):
    path = synced.policy if name == "policy" else synced.state / name
    path.write_text('{"version": 99}')
    synced.skill("host/new")
    assert "Upgrade skilld" in synced.run("sync", "--force", code=None).stderr
    synced.run("disable", "deploy", code=None)
    assert path.read_text() == '{"version": 99}'


def test_state_is_private_and_versioned(chosen):
    for path in (chosen.state, *chosen.state.rglob("*")):
        assert stat.S_IMODE(path.stat().st_mode) == (0o700 if path.is_dir() else 0o600), path
    assert {
        json.loads(path.read_text())["version"] for path in (chosen.policy, *chosen.state.glob("*.json"))
    } == {1}


@pytest.mark.parametrize("command", [["sync", "-n"], ["status"], ["list"], ["show", "deploy"], ["log"]])
def test_looking_writes_nothing(library, command):
    for _ in range(2):
        before = snapshot(library.path, times=True)
        library.run(*command, code=None)
        assert snapshot(library.path, times=True) == before
        library.sync()
        library.skill("team/new")


@pytest.mark.slow  # it waits ten seconds for the lock
def test_command_that_cannot_get_the_lock_says_who_holds_it(synced):
    with locks.hold(str(synced.state / "pass.lock"), 1):
        synced.run("status", code=3)
        assert f"process {os.getpid()}" in synced.run("sync", code=1).stderr


def test_commands_at_once_lose_no_choice(library):
    names = [library.skill(f"team/s{number}").name for number in range(6)]
    assert [process.wait() for process in [library.start("disable", name) for name in names]] == [0] * 6
    assert json.loads(library.policy.read_text())["disabled"] == names


def test_force_does_not_switch_to_a_default_config_that_is_not_there(synced):
    synced.config.rename(synced / "mine.toml")
    synced.sync("--force", "--config", "mine.toml")
    assert "--force" not in synced.run("sync", "--force", code=2).stderr
    assert len(synced.links(synced.claude)) == 2


def test_vanished_config_is_doubted_even_without_the_binding(synced):
    (synced.state / "binding.json").write_text("")
    synced.config.unlink()
    assert "config-missing" in synced.run("sync", code=2).stderr
    assert counts(synced.sync("--force")) == (0, 0, 4)


def test_init_asks_before_it_replaces_a_vanished_config(synced):
    synced.config.unlink()
    assert "- ~/.claude/skills/deploy" in synced.run("init", code=1).stderr
    assert not synced.config.exists()
    synced.run("init", "--yes")


def test_newer_cache_does_not_make_every_pass_log(synced):
    (synced.state / "skills.json").write_text('{"version": 99}')
    synced.sync(code=1)
    before = synced.events()
    synced.sync(code=1)
    assert synced.events() == before


def test_policy_with_a_nul_is_invalid(synced):
    synced.policy.write_text('{"version": 1, "disabled_sources": ["~a\\u0000b"]}')
    assert "policy-invalid" in synced.run("sync", code=2).stderr


@pytest.mark.parametrize(
    ("file", "change"),
    [
        ("binding.json", {"overrides": {"CODEX_HOME": "\0"}}),
        ("binding.json", {"data": "/\ud800"}),
        ("ledger.json", {"links": {"/\ud800": {}}}),
        ("checks.json", {"version": 1, "verdicts": [["leaks", "", "", "ok", float("inf"), ""]]}),
    ],
)
def test_state_with_an_impossible_path_or_time_counts_as_damaged(synced, file, change):
    synced.configure("host", "team shared = true")
    path = synced.state / file
    path.write_text(json.dumps({**(json.loads(path.read_text()) if path.exists() else {}), **change}))
    synced.run("status", code=3)
    assert synced.sync()["changes"] == []
