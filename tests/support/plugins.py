"""Plugins for the tests. `tests/real_agents/test_plugins.py` holds the layouts to the real agents."""

import json
import shutil
from typing import NamedTuple


class Layout(NamedTuple):
    folders: str
    claude: str  # the folders that Claude loads
    codex: str
    manifest: object = None  # `skills` in plugin.json
    entry: object = None  # `skills` in the marketplace
    at_top: bool = False  # the plugin's folder is the marketplace's


LAYOUTS = {
    "adds": Layout("skills/a extra/b", "skills/a extra/b", "extra/b", manifest=["./extra/"]),
    "some": Layout(
        "skills/r1 skills/r2 skills/r3 skills/r4 skills/r5",
        "skills/r1 skills/r2",
        "skills/r1 skills/r2",
        entry=["./skills/r1", "./skills/r2"],
        at_top=True,
    ),
    "deep": Layout(
        "skills/engineering/tdd skills/engineering/no",
        "skills/engineering/tdd",
        "skills/engineering/tdd",
        manifest=["./skills/engineering/tdd"],
    ),
    "entry": Layout("skills/c more/d", "skills/c more/d", "more/d", entry=["./more/d"]),
    "plain": Layout(
        "skills/e skills/e/inner skills/group/f", "skills/e", "skills/e skills/e/inner skills/group/f"
    ),
    "top": Layout("g skills/h", "g skills/h", "skills/h", manifest="./"),
}


def marketplace(home, folder="shop"):
    """Write a marketplace with a plugin for each layout."""
    rows = []
    for name, layout in LAYOUTS.items():
        top = folder if layout.at_top else f"{folder}/{name}"
        for skill in layout.folders.split():
            home.skill(f"{top}/{skill}")
        row = {"name": name, "source": "./" if layout.at_top else f"./{name}"}
        if layout.entry:
            row |= {"strict": False, "skills": layout.entry}
        else:
            listed = {"skills": layout.manifest} if layout.manifest else {}
            home.write(
                f"{top}/.claude-plugin/plugin.json", json.dumps({"name": name, "version": "1.0.0", **listed})
            )
        rows.append(row)
    content = {"name": "shop", "owner": {"name": "Acme"}, "plugins": rows}
    home.write(f"{folder}/.claude-plugin/marketplace.json", json.dumps(content))
    return home / folder


def claude_plugin(home, skills, version="1", enabled=True, other_rows=()):
    """Leave what Claude leaves when it installs or upgrades `kit`. `skills` has each one's text, by name."""
    top = home / f".claude/plugins/cache/shop/kit/{version}"
    home.write(top / ".claude-plugin/plugin.json", json.dumps({"name": "kit", "version": version}))
    for name, text in skills.items():
        home.write(top / f"skills/{name}/SKILL.md", text)
    rows = [*other_rows, {"scope": "user", "installPath": str(top)}]
    home.write(".claude/plugins/installed_plugins.json", json.dumps({"plugins": {"kit@shop": rows}}))
    switch_in_claude(home, enabled)
    return top


def switch_in_claude(home, enabled):
    home.write(".claude/settings.json", json.dumps({"enabledPlugins": {"kit@shop": enabled}}))


def gemini_extension(home, skills, version="1"):
    """Leave what Gemini leaves when it installs or upgrades `kit`, which it does in one folder."""
    top = home / ".gemini/extensions/kit"
    shutil.rmtree(top, ignore_errors=True)
    for name, text in skills.items():
        home.write(top / f"skills/{name}/SKILL.md", text)
    home.write(top / "gemini-extension.json", json.dumps({"name": "kit", "version": version}))
    return top


def codex_plugin(home, like, version="1"):
    home.write(".codex/config.toml", '[plugins."kit@shop"]\nenabled = true\n')
    return shutil.copytree(like, home / f".codex/plugins/cache/shop/kit/{version}")
