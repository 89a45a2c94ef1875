"""`kill -9` at random moments."""

import json
import os

import pytest

from tests.soak.killing import Killer
from tests.soak.operations import Operations
from tests.soak.world import scaled, texts
from tests.support.home import skill_text, snapshot

pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")


def test_passes(world):
    killer, operations = Killer(world), Operations(world, commands=False)
    while killer.kills < scaled(8, 400):
        for _ in range(world.dice.randint(1, 3)):  # one may be killed while it mends what the last one left
            operations.some(40, pauses=0)
            killer.run(*world.dice.choice((["sync", "--no-check"], ["sync", "--no-check"], ["run"])))
        world.settle()
    print(f"{killer.kills} kills")


def test_library_commands(world, home):
    killer, dice = Killer(world), world.dice
    while killer.kills < scaled(10, 400):
        name = f"m{dice.randrange(4)}"
        files = dict.fromkeys(
            ("SKILL.md", "more/a.md", "more/b.md"), skill_text(name, f"Version {dice.random()}.")
        )
        verb = dice.choice(("add", "edit", "delete", "adopt", "install", "update", "undo"))
        taken = os.path.lexists(home.claude / name)
        for part, text in files.items():
            home.write(
                f"{'.claude/skills' if verb == 'adopt' and not taken else 'source'}/{name}/{part}", text
            )
        home.write("draft.md", files["SKILL.md"])
        words = {"add": f"{name} --file draft.md", "install": f"source {name}", "update": "", "undo": ""}
        words["edit"] = words["add"]
        before, lock = texts(home.managed, home.claude), home.managed / "skilld.lock.json"
        killer.run(verb, *words.get(verb, name).split(), "--yes")
        world.settle()
        assert before <= texts(home.data, home.claude)  # in its place, or in the trash
        assert not lock.exists() or json.loads(lock.read_text())["version"] == 1
        for skill in home.managed.glob("m*"):  # never half of one
            assert (skill / "SKILL.md").exists()
            assert len(texts(skill / "more")) == (skill / "more").exists()
            assert len(snapshot(skill / "more")) in (0, 2)
        assert list(home.managed.glob(".skilld-*")) == []
    print(f"{killer.kills} kills")


def test_slim_apply(world, home):
    killer, before = Killer(world), snapshot(home / "host")
    home.commit("project")
    while killer.kills < scaled(3, 200):
        names = [f"s{number}" for number in world.dice.sample(range(8, 20), 12)]
        places = [world.dice.choice(("global", "trigger:one,two", "project:~/project")) for _ in names]
        world.run("slim", "audit")
        world.run(
            "slim", "review", *(f"--set={n}={p}" for n, p in zip(names, places, strict=True)), "--complete"
        )
        killer.run("slim", "apply", json.loads(world.run("slim", "plan", "--json"))["id"], "--yes")
        world.settle()
        placements = world.policy().get("placements", {})
        placed = {name for name, each in placements.items() if each["place"] == "project"}
        assert set(home.links("project/.claude/skills")) == placed
        assert all(
            os.path.exists(home.claude / name / "SKILL.md") for name in world.wanted() if name in names
        )
    assert snapshot(home / "host") == before
    print(f"{killer.kills} kills")
