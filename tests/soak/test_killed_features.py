"""`kill -9` in merges, restores, sets, copies and automatic adoption. Each is done whole or not at all.

A case prepares one command. It returns the command, a function that reads what the command changes, and what
that must give once the command is done.
"""

import pytest

from tests.soak.killing import Killer
from tests.soak.world import COPIES, scaled, texts
from tests.support.copies import files
from tests.support.home import codes, skill_text, snapshot
from tests.support.versions import empty_through

pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")


def merge(world, number):
    """From git, as a kill can keep the new version from the history, and the next merge must fetch it."""
    home, installed = world.home, world.home.managed / "tuned"

    def version(theirs, mine):
        text = skill_text("tuned", f"Version {theirs}.") + f"\nMore.\n\nMy line {mine}.\n"
        return {"SKILL.md": text.encode(), f"new{theirs}.md": b"Theirs."}

    def publish(theirs):
        for file in (home / "source/tuned").glob("*"):
            file.unlink()
        for name, content in version(theirs, "to come").items():
            home.write(f"source/tuned/{name}", content)
        home.commit("source")

    if number == 0:
        publish(0)
        world.run("install", f"file://{home / 'source'}", "tuned", "--yes")
    home.write(installed / "SKILL.md", version(number, number)["SKILL.md"])
    publish(number + 1)
    return "update --yes", lambda: files(installed), version(number + 1, number)


def restore(world, number):
    folder = world.skill_with_files(f"host/kept{number}")
    world.run("sync")
    whole = snapshot(folder)
    empty_through(folder)
    return f"restore {folder.name} --yes", lambda: snapshot(folder), whole


def sets(world, number):
    if number == 0:
        world.run("set", "add", "0", "s1?")
        world.run("set", "add", "1", "s2?")

    def linked():
        return [name for name in ("s10", "s20") if (world.home.claude / name).exists()]

    return f"set use {number % 2}", linked, [f"s{number % 2 + 1}0"]


def edited_copy(world, number):
    copy, source = world.home / COPIES / "s9", world.home / "host/s9"
    world.run("sync", "--no-check")
    world.home.write(copy / "SKILL.md", skill_text("s9", f"Edit {number}."))
    world.edits.add(copy / "SKILL.md")
    keep = world.dice.choice(("copy", "library"))
    winner = files(copy if keep == "copy" else source)
    return f"resolve s9 --keep {keep} --yes", lambda: (files(source), files(copy)), (winner, winner)


def adoption(world, number):
    world.configure(adopt="auto", quiet="100ms")
    name = f"made{number}"
    whole = files(world.skill_with_files(f".claude/skills/{name}"))
    managed, link = world.home.managed / name, world.home.claude / name
    return (
        "adopt --for-daemon change",
        lambda: (link.is_symlink(), files(managed), files(link)),
        (True, whole, whole),
    )


def _kill_and_finish(world, killer, case, number):
    """Return whether the command had to be run again."""
    home = world.home
    command, read, done = case(world, number)
    before, sources = read(), texts(home.managed, home.claude, home / "host")
    killer.run(*command.split())
    world.settle()
    assert read() in (before, done), command
    assert sources <= texts(home.data, home.claude, home / "host"), command  # in its place, or in the trash
    if is_absent := read() != done:
        world.run(*command.split())
        assert read() == done, command
    return is_absent


def test_killed_command_is_whole_or_absent_and_can_be_run_again(world, home):
    killer, rounds, repeated = Killer(world, span=scaled(0.03, None)), 0, 0
    while killer.kills < scaled(2, 500):
        for case in (merge, restore, sets, edited_copy, adoption):
            repeated += _kill_and_finish(world, killer, case, rounds)
        assert {"lock-differs", "interrupted", "skill-lost"}.isdisjoint(codes(home.json("status", code=None)))
        rounds += 1
    print(f"{killer.kills} kills in {rounds} rounds. {repeated} commands had to be run again.")
