"""What was written against a released commit keeps working, and what was stored with it still opens.

These tests use only the command line and the documented files. They import nothing from the package.
"""

import json
import re
import signal
import subprocess
import sys
import tomllib
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from typing import NamedTuple

import pytest

from tests.support import stand_ins
from tests.support.home import REPOSITORY, SKILLD, Home, counts, need, skill_text, snapshot, wait_for
from tests.support.records import claude_session, days_later, decide
from tests.support.team import ME, Team, forced

RELEASES = ["c90041c"]
# In the recorded session each of these skips a skill. c90041c reported that as success, which was wrong.
CORRECTED_EXIT_CODES = {"adopt --all --yes": 1, "install --all --yes": 1}

pytestmark = pytest.mark.install

TOKEN = "ghp_" + "k3Jd9Qm2Lw8Zp5Rv1Tn7Bc4Hy6Fs0GaEuVoX"
PLACEMENTS = ("--set", "pdf=trigger:pdf,form", "--set", "deploy=project:~/shop")


class UpgradableHome(Home):
    """A home that runs skilld through one link, as pipx does. An upgrade repoints that link."""

    def __init__(self, top, program):
        super().__init__(top.resolve())
        self.switch_to(program)

    def switch_to(self, program):
        self.skilld = self.link(".local/bin/skilld", program)

    def command(self, *arguments, unprivileged=False):
        return [self.skilld, *map(str, arguments)]


@pytest.fixture(scope="module", params=RELEASES)
def released(request, tmp_path_factory):
    """The `skilld` of a released commit, installed outside the checkout."""
    commit, top = request.param, tmp_path_factory.mktemp("released")
    lookup = subprocess.run(["git", "cat-file", "-e", commit], cwd=REPOSITORY, capture_output=True)
    need(lookup.returncode == 0, f"the commit {commit} in the repository's history")
    archive = top / "source.tar.gz"
    for command in (
        ["git", "archive", "--prefix=source/", "--output", archive, commit],
        [sys.executable, "-m", "venv", "--without-pip", top / "venv"],
        [sys.executable, "-m", "pip", "--python", top / "venv/bin/python", "install", "--quiet", archive],
    ):
        subprocess.run(command, cwd=REPOSITORY, check=True)
    return top / "venv/bin/skilld"


# What a release stored


def fill(home):
    """Store something of every kind. The delete comes last, so that it is the command to undo."""
    home.configure("lib managed = true", "shared shared = true")
    for skill in ("lib/pdf", "lib/old", "lib/off", "shared/deploy", "shared/twin", "lib/twin"):
        home.skill(skill)
    for skill in ("upstream/from-git", "downloads/from-folder", ".claude/skills/handmade"):
        home.skill(skill)
    home.write("lib/old/run.sh", "#!/bin/sh\n").chmod(0o751)
    for repository in ("upstream", "shared", "shop"):
        home.commit(repository)
    stand_ins.claude(home)
    team = Team(home)
    home.run("install", f"file://{home / 'upstream'}", "from-git", "--yes")
    home.run("install", home / "downloads/from-folder", "--yes")
    home.run("adopt", "handmade", "--yes")
    home.run("disable", "off")
    home.run("disable", "twin", "--root", "lib")
    home.run("slim", "apply", decide(home, *PLACEMENTS), "--yes")
    team.connect("claude")
    team.connect("codex")
    home.run("hook", "install", "shared")
    home.deleted_files = snapshot(home / "lib/old")
    home.run("delete", "old", "--yes")
    home.team = team


@pytest.fixture
def upgraded(released, tmp_path):
    """A home that the release has filled, where today's code has replaced it and has not run yet."""
    with closing(UpgradableHome(tmp_path, released)) as home:
        fill(home)
        home.released_events = logged_events(home)
        home.switch_to(SKILLD)
        # An upgrade removes the old code, so nothing that was stored may depend on it.
        venv = released.parents[1]
        hidden = venv.rename(venv.with_name("hidden"))
        yield home
        hidden.rename(venv)


def logged_events(home):
    return [json.loads(line) for line in home.run("log", "--json").stdout.splitlines()]


def every_link(home):
    """Each link's text, inode and time, so that a link that was made again counts as changed."""
    entries = snapshot(home.path, times=True)
    return {path: entry for path, entry in entries.items() if (home / path).is_symlink()}


def test_upgrade_changes_no_link_and_keeps_the_log(upgraded):
    home = upgraded
    assert home.links(home.claude) == {
        "from-folder": "lib/from-folder",
        "from-git": "lib/from-git",
        "handmade": "lib/handmade",
        "pdf": ".local/share/skilld/generated/shells/pdf",
        "twin": "shared/twin",
    }
    assert home.links("shop/.claude/skills") == {"deploy": "shared/deploy"}
    assert "review" in home.team.links("codex")
    links, log = every_link(home), home.log.read_bytes()

    home.run("check", "links")
    assert counts(home.sync()) == (0, 0, 0)
    home.run("run", "--self-test")  # A released daemon runs this before it restarts on new code.
    home.daemon()
    assert home.json("status")["pending"] == 0

    assert every_link(home) == links
    assert home.log.read_bytes().startswith(log)
    earlier = home.released_events
    assert len(earlier) > 20
    for before, now in zip(earlier, logged_events(home)[: len(earlier)], strict=True):
        assert before.items() <= now.items()
    assert home.events("state.rebuilt") == home.events(drift=True) == []


def test_released_delete_is_undone(upgraded):
    upgraded.run("undo", "--yes")
    assert snapshot(upgraded / "lib/old") == upgraded.deleted_files
    assert upgraded.links(upgraded.claude)["old"] == "lib/old"


def test_released_installs_are_updated(upgraded):
    sources = {"from-git": "upstream/from-git", "from-folder": "downloads/from-folder"}
    for source in sources.values():
        upgraded.skill(source, description="A newer version.")
    upgraded.commit("upstream")
    upgraded.run("update", "--yes")
    for name in sources:
        assert (upgraded.claude / name / "SKILL.md").read_text() == skill_text(name, "A newer version.")


def test_released_disables_and_placements_can_be_taken_back(upgraded):
    upgraded.run("slim", "recheck")
    upgraded.run("slim", "restore", "pdf", "--global")
    upgraded.run("enable", "off")
    upgraded.run("enable", "twin", "--root", "lib")
    links = upgraded.links(upgraded.claude)
    assert [links[name] for name in ("pdf", "off", "twin")] == ["lib/pdf", "lib/off", "lib/twin"]


def test_released_checkout_is_relinked_by_its_git_hooks_and_can_be_disconnected(upgraded):
    team = upgraded.team
    team.run("workspace", "health", "--no-fetch")
    team.declare("people/me", forced("new"))
    upgraded.commit("team")
    team.git("switch", "-c", "other")
    assert "new.people__me" in team.links("codex")
    team.run("disconnect")
    assert team.links("claude") == team.links("codex") == {}
    assert not (team / "AGENTS.override.md").exists()


def test_released_commit_hook_still_blocks_a_token(upgraded):
    upgraded.write("shared/deploy/notes.md", "Nothing is secret here.\n")
    upgraded.commit("shared")
    upgraded.write("shared/deploy/notes.md", f"{TOKEN}\n")
    assert upgraded.git("shared", "commit", "-am", "Add a token", check=False).returncode != 0
    upgraded.run("hook", "uninstall", "shared")
    upgraded.git("shared", "commit", "-am", "Add a token")


# Commands, flags and config keys


def help_of(home, command):
    """The command's help without its examples. It is empty if there is no such command."""
    result = home.run(*command.split(), "--help", env={"COLUMNS": "1000"}, code=None)
    return re.split(r"(?m)^examples?:", result.stdout)[0] if result.returncode == 0 else ""


def arguments_in(help_text):
    """Each flag, whether it takes a value, and each choice of a flag or of a positional argument."""
    found = set()
    for entry in re.findall(r"(?m)^  ([-{].*?)(?:  |$)", help_text):
        words = entry.replace(", ", " ").split()
        flags = [word for word in words if word.startswith("-")]
        found.update(flag if words[-1] in flags else f"{flag} VALUE" for flag in flags)
        for choices in re.findall(r"\{(.*?)\}", entry):
            found.update(" ".join([*flags[-1:], choice]) for choice in choices.split(","))
    return found


def walk_help(home, command=""):
    """The arguments of this command and of every command below it."""
    text = help_of(home, command)
    commands = {command: arguments_in(text)}
    indent = "    " if command else "  "
    for name in re.findall(rf"(?m)^{indent}([a-z][a-z-]*)(?:  |$)", text):
        commands |= walk_help(home, f"{command} {name}".strip())
    return commands


@pytest.fixture(scope="module")
def released_commands(released, tmp_path_factory):
    commands = walk_help(UpgradableHome(tmp_path_factory.mktemp("home"), released))
    # If the help were misread, the comparisons would pass with nothing to compare.
    assert {"-n", "--dry-run", "--config VALUE"} <= commands["sync"]
    assert "--lang zh" in commands["slim audit"]
    assert "fish" in commands["completion"]
    return commands


def test_every_released_command_flag_and_choice_is_still_offered(released_commands, home):
    with ThreadPoolExecutor(4) as pool:
        todays_help = pool.map(partial(help_of, home), released_commands)
    missing = [
        f"skilld {command} {argument}"
        for (command, arguments), text in zip(released_commands.items(), todays_help, strict=True)
        for argument in sorted(arguments - arguments_in(text))
    ]
    assert not missing, "\n".join(missing)


def test_released_example_config_is_accepted_and_every_key_is_still_offered(released, tmp_path):
    home = UpgradableHome(tmp_path, released)
    example = home.run("init", "--example").stdout
    home.write(home.config, example)
    home.skill("skills/deploy")
    home.switch_to(SKILLD)
    home.sync("--no-check")
    assert home.links(home.claude) == home.links(".bot/.claude/skills") == {"deploy": "skills/deploy"}
    todays_example = home.run("init", "--example").stdout
    assert fields_of(tomllib.loads(example)) <= fields_of(tomllib.loads(todays_example))


# JSON, exit codes and events

JSON_TYPES = {dict: "object", list: "array", str: "string", int: "number", float: "number", bool: "boolean"}
# These lists hold only strings, so their items have no fields to compare.
UNFILLED_LISTS = {"installed", "polled", "notes", "trashed", "missingEvidence", "appliedProjects"}


def fields_of(value, path=""):
    """Every path in a JSON value, such as `.skills[].name`, both alone and with its type if not null."""
    fields = {path} if value is None else {path, f"{path}: {JSON_TYPES[type(value)]}"}
    if isinstance(value, dict):
        for key, item in value.items():
            fields |= fields_of(item, f"{path}.{key}")
    elif isinstance(value, list):
        for item in value:
            fields |= fields_of(item, f"{path}[]")
    return fields


class Call(NamedTuple):
    line: str
    command: str
    exit_code: int
    fields: set


class Recorder:
    """Runs commands with `--json` in a home, and keeps each one's exit code and fields."""

    def __init__(self, home, commands):
        self.home = home
        self.commands = commands
        self.calls = []
        self.event_fields = set()

    def __call__(self, line, *more, **options):
        """`more` are the arguments that differ between homes. A command that the release lacks is skipped."""
        words = line.split()
        command = next((name for name in (" ".join(words[:2]), words[0]) if name in self.commands), None)
        if command is None:
            return None
        result = self.home.run(*words, *more, "--json", code=None, **options)
        # Some objects have paths as their keys.
        output = json.loads(result.stdout.replace(str(self.home.path), "~") or "null")
        self.calls.append(Call(line, command, result.returncode, fields_of(output)))
        return output


def record_first_run(home, record):
    for skill in ("lib/pdf", "lib/twin", "shared/twin", "shared/deploy", ".claude/skills/handmade"):
        home.skill(skill)
    home.write("shared/bare/SKILL.md", "It has no frontmatter.\n")
    home.skill(".claude/skills/twin", description="It has the name of a wanted link.")
    home.link(".claude/skills/far", "/no/disk/far")
    home.commit("shared")
    stand_ins.claude(home)
    record("init --root shared --managed lib")
    record("init")
    home.config.write_text("agents = [")
    record("sync")
    record("status")
    catalog = '[[catalogs]]\nname = "upstream"\nsource = "~/upstream"\n[skills.twin]\nagents = ["claude"]\n'
    home.configure("lib managed = true", "shared shared = true", more=catalog)
    record("check links")
    record("sync --dry-run")
    record("sync")


def record_library(home, record):
    record("search thing")  # The catalog does not exist yet, which is a problem.
    for name in ("one", "two", "pdf"):
        home.skill(f"upstream/{name}", description="Does another thing.")
    home.commit("upstream")
    record("add note --yes", stdin=skill_text("note"))
    record("add note --yes", stdin=skill_text("note"))
    record("edit note --yes", stdin=skill_text("note", "Edited."))
    record("adopt --all --yes")
    record("install --all --yes", f"file://{home / 'upstream'}")
    record("search thing")
    for name in ("one", "two"):
        home.skill(f"upstream/{name}", description="A newer version.")
    home.commit("upstream")
    home.skill("lib/two", description="A local edit.")
    record("update --yes")
    record("delete note")
    record("delete note --yes")
    record("undo --yes")
    record("undo --list")
    record("disable note")
    record("enable note")


def record_slimming(home, record):
    home.commit("shop")
    claude_session(home, "before", 5, "shop", "pdf", "deploy")
    plugin = home.skill(".claude/plugins/cache/shop/tools/1/skills/tool").parents[1]
    home.skill(".claude/plugins/cache/shop/stale/1/skills/only-cached")
    installed = {"plugins": {"tools@shop": [{"installPath": str(plugin)}]}}
    home.write(".claude/plugins/installed_plugins.json", json.dumps(installed))
    settings = {"enabledPlugins": {"tools@shop": True}, "skillOverrides": {"two": "off"}}
    home.write(".claude/settings.json", json.dumps(settings))
    home.write(".claude.json", json.dumps({"mcpServers": {"database": {"command": "serve"}}}))
    record("slim usage")
    record("slim audit")
    record("slim review --critical deploy --confirm deploy --set note=trigger:a,b --complete", *PLACEMENTS)
    record("slim apply --yes", record("slim plan")["id"])
    record("slim restore note --global")
    home.write("shop/.claude/skills/one", "This file blocks the link, so the plan is rolled back.")
    record("slim apply --yes", decide(home, "--set", "one=project:~/shop"))
    (home.bin / "claude").unlink()  # No agent can confirm the next plan.
    record("slim apply --yes", decide(home, "--set", "one=global", "--set", "handmade=trigger:a,b"))
    stand_ins.claude(home)
    claude_session(home, "after", -60, "shop")
    record("slim delete pdf --confirm pdf", env=days_later(home, 61))
    home.skill("shared/deploy", description="Changed since it was placed.")
    record("slim recheck")


def record_checkouts(home, record):
    team = Team(home)
    home.write("handbook/knowledge/laws/README.md", "---\nsummary: The laws.\n---\n")
    home.commit("handbook")
    team.write(
        "mounts.json", {"mounts": [{"name": "book", "repo": str(home / "handbook"), "audience": "all"}]}
    )
    team.script("people/me/scripts/connect-agent.sh", "exit 1")
    home.commit("team")
    record("connect codex -C team", *ME)
    record("workspace mounts enable book -C team")
    team.write("src/book/knowledge/laws/README.md", "A local edit.")
    record("workspace mounts sync -C team")
    record("workspace worktree fix -C team")
    team.script("people/me/scripts/connect-agent.sh", "exit 0")
    team.write("people/me/AGENTS.md", "New rules.\n")
    record("workspace health -C team")
    record("workspace list")
    record("sync --no-check")


def record_checks(home, record):
    home.skill("shared/refused", description="REFUSE")
    home.skill(".claude/skills/stray")
    home.skill(".agents/skills/deploy")
    home.write("shared/deploy/notes.md", f"{TOKEN}\n")
    home.link("shared/deploy/outside", home / "handbook")
    home.link(home.claude / "one", home / "lib/two")
    home.write("patterns", "token\nhost\\d\n")
    home.write("shared/deploy/more.md", "A token.\n")
    home.write(home.config, home.config.read_text() + '[leaks]\npatterns_file = "~/patterns"\n')
    record("hook install shared")
    record("check")
    record("sync")
    for line in ("check lint", "check discovery", "check leaks", "list", "list --matrix", "status"):
        record(line)
    for name in ("twin", "two", "bare", "stray", "unknown"):
        record(f"show {name}")
        record(f"why {name}")
    record("hook uninstall shared")
    (home / "shared").rename(home / "away")
    record("list")
    record("check discovery")
    (home / "away").rename(home / "shared")


def record_daemon(home, record):
    (home.state / "ledger.json").write_text("{")
    daemon = home.daemon()
    record("status")
    daemon.send_signal(signal.SIGHUP)
    wait_for(lambda: home.events("config.reloaded"))
    daemon.terminate()
    daemon.wait()


def record_leaving(home, record):
    record("disconnect -C team")
    record("eject --yes")
    for event in logged_events(home):
        record.event_fields |= fields_of(event, event["event"])


@pytest.fixture(scope="module")
def recordings(released, released_commands, tmp_path_factory):
    """Run the same commands with each program in a new home. Returns the release's recorder, then today's."""

    def record_everything(home):
        record = Recorder(home, released_commands)
        with closing(home):
            record_first_run(home, record)
            record_library(home, record)
            record_slimming(home, record)
            record_checkouts(home, record)
            record_checks(home, record)
            record_daemon(home, record)
            record_leaving(home, record)
        return record

    homes = [UpgradableHome(tmp_path_factory.mktemp("home"), program) for program in (released, SKILLD)]
    with ThreadPoolExecutor() as pool:
        return list(pool.map(record_everything, homes))


def test_every_released_json_field_is_still_printed_with_its_type(recordings):
    then, today = recordings
    missing = [
        f"skilld {old.line}: {field}"
        for old, new in zip(then.calls, today.calls, strict=True)
        for field in sorted(old.fields - new.fields)
    ]
    assert not missing, "\n".join(missing)


def test_every_released_exit_code_is_the_same(recordings):
    then, today = ([(call.line, call.exit_code) for call in each.calls] for each in recordings)
    assert today == [(line, CORRECTED_EXIT_CODES.get(line, code)) for line, code in then]
    assert {code for _, code in then} == {0, 1, 2, 3}


def test_every_released_event_is_still_logged_with_its_fields(recordings):
    then, today = recordings
    assert sorted(then.event_fields - today.event_fields) == []


def test_recording_covers_every_json_command_and_fills_the_lists(recordings, released_commands):
    """The fields of a list's items are compared only if the list has an item."""
    calls = recordings[0].calls
    with_json = {command for command, arguments in released_commands.items() if "--json" in arguments}
    left_out = with_json - {call.command for call in calls}
    # The tests of events read `log --json`, and `service` needs a service manager.
    assert {command.split()[0] for command in left_out} == {"log", "service"}

    fields = "\n".join(field for call in calls for field in call.fields)
    never_filled = set(re.findall(r"(\w+): array", fields)) - set(re.findall(r"(\w+)\[\]", fields))
    assert never_filled <= UNFILLED_LISTS
