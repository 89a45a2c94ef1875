"""Every command runs in a new process here, so that a missing import cannot hide behind the fork server."""

import shlex

import pytest

from skilld.cli.parser import COMMANDS, build
from tests.support import stand_ins
from tests.support.home import skill_text
from tests.support.records import decide
from tests.support.team import Team

# Each of these is started with `Home.start` or under a service manager, and so always in a new process.
TESTED_ELSEWHERE = {
    "run",
    "ui",
    *(f"service {each}" for each in ["install", "uninstall", "start", "stop", "restart"]),
}

# Lines that run in this order in one home. Each exits with 0, or with the code after its arrow.
SESSIONS = {
    "reports": [
        "sync",
        "status -> 3",
        "log --since 1h",
        "list --matrix",
        "show pdf",
        "why pdf",
        "disable pdf",
        "enable pdf",
        "set add documents pdf",
        "set list",
        "set use --all",
        "set remove documents",
        "host",
        "agents",
        "dismiss --list",
        "init --example",
        "completion bash",
    ],
    "checks": [
        "check",
        "check links",
        "check lint",
        "check discovery",
        "check context -> 1",  # the scripted agent sends nothing to a model
        "check leaks",
        "check capabilities",
        "hook install shared",
        "hook uninstall shared",
    ],
    "library": [
        "add notes --file first.md --yes",
        "edit notes --file second.md --yes",
        "history notes",
        "restore notes --yes",
        "delete notes --yes",
        "undo --yes",
        "adopt handmade --yes",
        "resolve --all --yes",
        "move handmade --root lib --yes",
        "rename handmade self-made --yes",
        "install downloads/fetched --yes",
        "show fetched --diff",
        "outdated",
        "update --yes",
        "search --local pdf",
        "suggest the pdf skill",
        "load pdf",
        "export pdf --zip",
        "eject --yes",
    ],
    "slim": [
        "slim usage",
        "slim fit",
        "slim audit",
        "slim review --complete",
        "slim plan",
        "slim apply {plan} --yes",
        "slim recheck",
        "slim delete pdf -> 1",
        "slim restore pdf --global",
    ],
    "workspace": [
        "connect claude --guest -C team",
        "workspace list",
        "workspace health --no-fetch -C team",
        "workspace mounts -C team",
        "workspace worktree side -C team",
        "disconnect -C team",
    ],
}


def commands_of(parser):
    for name, inner in parser.subcommands.items():
        yield from [f"{name} {each}" for each in commands_of(inner)] or [name]


def test_every_command_is_in_a_session():
    lines = [f"{line} " for session in SESSIONS.values() for line in session]
    commands = set(commands_of(build(list(COMMANDS))))
    missing = {each for each in commands if not any(line.startswith(f"{each} ") for line in lines)}
    assert missing == TESTED_ELSEWHERE


@pytest.mark.parametrize("session", SESSIONS)
def test_command_runs_in_a_new_process(home, session):
    home.configure("lib managed = true", "shared shared = true")
    for skill in ("lib/pdf", "shared/deploy", "downloads/fetched", ".claude/skills/handmade"):
        home.skill(skill)
    home.write("first.md", skill_text("notes"))
    home.write("second.md", skill_text("notes", "Does another thing."))
    home.commit("shared")
    stand_ins.claude(home)
    home.sync()
    if session == "workspace":
        Team(home)
    for line in SESSIONS[session]:
        if "{plan}" in line:
            line = line.format(plan=decide(home, "--set", "pdf=trigger:pdf,form"))
        command, _, code = line.partition(" -> ")
        home.run(*shlex.split(command), code=int(code or 0), new_process=True)


def test_first_init_runs_in_a_new_process(home):
    home.skill("skills/pdf")
    home.run("init", "--yes", new_process=True)
    assert home.links(home.claude)["pdf"] == "skills/pdf"
