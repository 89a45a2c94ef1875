"""`kill -9` in the operations that change choices, settings and whole folders, and in the `undo` of each.

A case prepares one command. It returns the command, a function that reads what the command changes, and what
that must give once the command is done. `World.settle` holds every link and copy to the stored choices.
"""

import json
import shutil
from collections import defaultdict

import pytest

from tests.soak.killing import Killer
from tests.soak.world import scaled, texts
from tests.support.copies import files
from tests.support.home import codes, skill_text
from tests.support.plugins import claude_plugin

pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")


def _toggle(world, key, name, on, off):
    """Put a name under a key of the policy, or take it out if it is there."""

    def is_there():
        return name in world.policy().get(key, ())

    return off if is_there() else on, is_there, not is_there()


def disable(world, _):
    return _toggle(world, "disabled", "s10", "disable s10", "enable s10")


def disable_for_agents(world, _):
    flags = " ".join(f"--agent {agent}" for agent in world.dice.sample(("claude", "junie", "kiro"), 2))
    return _toggle(world, "disabled_for", "s11", f"disable s11 {flags}", "enable s11")


def on_demand(world, _):
    return _toggle(world, "on_demand", "s12", "enable s12 --on-demand", "enable s12")


def plugin(world, _):
    return _toggle(world, "shared_plugins", "kit", "enable plugin:kit", "disable plugin:kit")


def sets(world, number):
    def selectors():
        return set(world.policy().get("sets", {}).get("work", ()))

    name = f"s{13 + number % 4}"
    return f"set {'remove' if name in selectors() else 'add'} work {name}", selectors, selectors() ^ {name}


def dismissal(world, _):
    def is_dismissed():
        return {"code": "long-file", "name": "s17"} in world.policy().get("dismissed", ())

    return f"dismiss {'--undo' * is_dismissed()} long-file s17", is_dismissed, not is_dismissed()


def hook(world, _):
    """Two agents' settings and the machine's state change together, and the user's own settings stay."""

    def read():
        claude, codex = world.home / ".claude/settings.json", world.home / ".codex/hooks.json"
        hooked = [file.exists() and "suggest" in file.read_text() for file in (claude, codex)]
        return (
            *hooked,
            bool(world.machine().get("suggesting")),
            json.loads(claude.read_text())["enabledPlugins"],
        )

    is_on, *_, own_settings = read()
    command = f"suggest {'--off' if is_on else '--on'} --agent claude --agent codex --yes"
    return command, read, (not is_on, not is_on, not is_on, own_settings)


def fit(world, _):
    """Each of these skills alone is too long for the list."""
    names = {f"wordy{number}" for number in range(3)}
    for name in names:
        world.home.skill(f"host/{name}", description="Do a long thing. " * 59)
    return "slim fit --tokens 200 --yes", lambda: names & {*world.policy().get("on_demand", ())}, names


def _library(world, *names):
    """Return a function that reads these folders of the managed root, and which of them the lock file has."""

    def read():
        lock = world.home.managed / "skilld.lock.json"
        locked = json.loads(lock.read_text())["skills"] if lock.exists() else ()
        return [(files(world.home.managed / name), name in locked) for name in names]

    return read


def _draft(world, folder, name, body=""):
    """Write a skill of several files, and return them."""
    shutil.rmtree(world.home / folder, ignore_errors=True)
    world.home.write(f"{folder}/SKILL.md", skill_text(name) + body)
    for _ in range(3):
        world.home.write(f"{folder}/more/{world.dice.randrange(5)}.md", f"Note {world.dice.random()}.")
    return files(world.home / folder)


def _called(name, skill):
    return skill | {"SKILL.md": skill_text(name).encode()}


def add_folder(world, number):
    name = f"added{number}"
    return f"add {name} --file draft --yes", _library(world, name), [(_draft(world, "draft", name), False)]


def edit_from_folder(world, number):
    name = f"edited{number}"
    _draft(world, world.home.managed / name, name)
    return f"edit {name} --file draft --yes", _library(world, name), [(_draft(world, "draft", name), False)]


def rename(world, number):
    """The folder, the name, the origin and a choice move together."""
    old, new = f"before{number}", f"after{number}"
    skill, library = _draft(world, f"source/{old}", old), _library(world, old, new)
    world.run("install", "source", old, "--yes")
    world.run("disable", old, "--agent", "junie")

    def read():
        return library(), [name for name in (old, new) if name in world.policy()["disabled_for"]]

    return f"rename {old} {new} --yes", read, ([({}, False), (_called(new, skill), True)], [new])


def install_as(world, number):
    name, skill = f"alias{number}", _draft(world, "source/plain", "plain")
    return f"install source plain --as {name} --yes", _library(world, name), [(_called(name, skill), True)]


def install_with_needs(world, number):
    """A skill, the skill that it needs and a shared file come together."""
    names = skill, needed, common = f"files{number}", f"login{number}", f"common{number}"
    world.home.write(f"source/{common}/notes.md", "Shared.")
    done = [
        (_draft(world, f"source/{skill}", skill, f"First read `../{needed}/SKILL.md`.\n"), True),
        (_draft(world, f"source/{needed}", needed, f"See [the notes](../{common}/notes.md).\n"), True),
        ({"notes.md": b"Shared."}, False),
    ]
    return f"install source {skill} --yes", _library(world, *names), done


def conflict(world, number):
    """Git leaves a conflict in the policy, as it does without the merge driver."""
    home, policy = world.home, world.policy()

    def commit(*names):
        home.write(home.policy, json.dumps(policy | {"disabled": sorted([*policy["disabled"], *names])}))
        home.commit(home.policy.parent)

    def read():
        return "conflict" if _has_conflict(home) else {mine, theirs} & {*world.policy()["disabled"]}

    mine, theirs = f"mine{number}", f"theirs{number}"
    shutil.rmtree(home.policy.with_name(".git"), ignore_errors=True)
    commit()
    home.git(home.policy.parent, "switch", "-c", "other")
    commit(theirs)
    home.git(home.policy.parent, "switch", "main")
    commit(mine)
    home.git(home.policy.parent, "merge", "other", check=False)
    return "resolve --all --yes", read, {mine, theirs}


CASES = (
    *(disable, disable_for_agents, on_demand, plugin, sets, dismissal, hook, fit),
    *(add_folder, edit_from_folder, rename, install_as, install_with_needs, conflict),
)


def _has_conflict(home):
    return home.policy.exists() and "<<<<<<<" in home.policy.read_text()


def _kill_and_finish(world, killer, command, read, done):
    """Return whether the command had to be run again."""
    home = world.home
    before, sources = read(), texts(home.managed, home / "host")
    assert before != done, command
    killer.run(*command.split())
    world.run("sync", "--no-check", codes=(0, 2))  # it takes back what was cut off, which may be a merge
    assert read() in (before, done), command
    if is_absent := read() != done:
        if not _has_conflict(home):
            world.settle()
        world.run(*command.split())
        assert read() == done, command
    world.settle()
    lost = sources - texts(home.data, home / "host")
    assert [text for text in lost if not text.startswith(b"{")] == [], (
        command
    )  # the lock file is changed by key
    return is_absent


def test_killed_operation_and_its_killed_undo_are_whole_or_absent(world, home):
    claude_plugin(home, {"plan": skill_text("plan")})
    killers, rounds, repeated = defaultdict(lambda: Killer(world)), 0, 0
    while (kills := sum(each.kills for each in killers.values())) < scaled(1, 400):
        for case in CASES:
            command, read, done = case(world, rounds)
            before = read()
            repeated += _kill_and_finish(world, killers[case], command, read, done)
            # The first round times every command. Later ones leave some choices for the other cases to meet.
            if case is not conflict and (rounds == 0 or case is fit or world.dice.random() < 0.6):
                repeated += _kill_and_finish(world, killers[case], "undo --yes", read, before)
        assert {"lock-differs", "interrupted", "skill-lost"}.isdisjoint(codes(home.json("status", code=None)))
        rounds += 1
    print(f"{kills} kills in {rounds} rounds. {repeated} commands had to be run again.")
