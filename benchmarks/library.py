"""The generated library that every tool gets."""

import json
import random
import time
from pathlib import Path

_WORDS = """review deploy test format schema query table chart report draft branch release service config log
the a when with for from into each before after use check write read keep make run"""


def names(size: int) -> list[str]:
    return [f"skill-{number:05}" for number in range(size)]


def words(dice: random.Random, count: int) -> str:
    return " ".join(dice.choices(_WORDS.split(), k=count))


def write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def let_age() -> None:
    """Wait, as skilld reads a file again for as long as an edit could share its clock tick."""
    time.sleep(2)


def write_skill(folder: Path) -> None:
    """Some 4 kB. A third have further keys, and a third have files beside the SKILL.md."""
    dice = random.Random(folder.name)
    keys = [f"name: {folder.name}", f"description: {words(dice, dice.randint(15, 60)).capitalize()}."]
    if dice.random() < 1 / 3:
        keys += ["license: MIT", "allowed-tools: [Read, Grep]", "metadata:", '  version: "1.0"']
    body = "\n\n".join(words(dice, 50) for _ in range(dice.randint(4, 24)))
    folder.mkdir(parents=True)
    if dice.random() < 1 / 3:
        (folder / "references").mkdir()
        (folder / "references/notes.md").write_text(words(dice, 200))
    (folder / "SKILL.md").write_text("\n".join(["---", *keys, "---", "", body, ""]))


def generate(top: Path, size: int) -> Path:
    """Its last name is `skills`, as rulesync wants."""
    for name in names(size):
        write_skill(top / "skills" / name)
    return top / "skills"


def write_plugin(home: Path, size: int) -> None:
    """Leave what Claude Code leaves when it installs a plugin called `kit`."""
    top = home / ".claude/plugins/cache/shop/kit/1"
    write(top / ".claude-plugin/plugin.json", json.dumps({"name": "kit", "version": "1"}))
    for name in names(size):
        write_skill(top / f"skills/kit-{name}")
    plugins = {"kit@shop": [{"scope": "user", "installPath": str(top)}]}
    write(home / ".claude/plugins/installed_plugins.json", json.dumps({"plugins": plugins}))
    write(home / ".claude/settings.json", json.dumps({"enabledPlugins": {"kit@shop": True}}))
