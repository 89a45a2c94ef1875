"""Describes pi: its folders, how to probe it, and what it records."""

import os
import re
from collections.abc import Iterator
from typing import Any

from skilld.agents.context import ANY_MODEL, Recipe, read_xml_list
from skilld.agents.model import (
    Agent,
    Call,
    Environment,
    Folders,
    Records,
    skills_loaded_by,
    skills_read_by,
    texts_of,
)
from skilld.agents.probes import Answer, Loaded, Probe, Reply, Setting, Start, json_lines
from skilld.agents.quirks import NOT_YAML_TEXT, Quirks, Trait
from skilld.agents.settings import Switch, items, read_settings, table
from skilld.base.paths import is_there
from skilld.base.text import matches_shell_pattern
from skilld.index import LOAD

# The signs that start an entry of pi's setting `skills`. Each overrides those before it.
_SIGNS = {"!": "off", "+": "on", "-": "off"}


def folders(env: Environment) -> Folders:
    return Folders.at(env.moved("PI_CODING_AGENT_DIR") or env.path(".pi/agent"), env.common)


def ask(_: Setting) -> Start:
    arguments = ("--mode", "rpc", "--no-session", "--no-extensions")
    return Start(arguments, {"PI_OFFLINE": "1"}, requests=({"type": "get_commands"},), needs_open_input=True)


def read(reply: Reply) -> Answer:
    responses = {line.get("command"): line for line in json_lines(reply.stdout)}
    commands = responses["get_commands"]["data"]["commands"]
    return Answer(
        tuple(
            Loaded(command["name"].removeprefix("skill:"), command["sourceInfo"]["path"])
            for command in commands
            if command["name"].startswith("skill:")
        )
    )


def switches(folders: Folders) -> Iterator[Switch]:
    """Yield a switch for each entry of `skills` that has a sign. `pi config` writes such entries."""
    file = f"{folders.home}/settings.json"
    entries = [each for each in items(read_settings(file), "skills") if isinstance(each, str)]
    for sign, state in _SIGNS.items():
        yield from (Switch(entry, state, file, "skills") for entry in entries if entry.startswith(sign))


def switch_applies(switch: Switch, name: str, folders: Folders) -> bool:
    """Compare the entry with the skill's paths as text, as pi does. Only after `!` is it a pattern."""
    sign, entry = switch.skill[0], switch.skill[1:]
    if sign != "!":
        return name in entry and entry.removeprefix("./") in _paths_of(name, folders)
    steps = entry.replace("**/", "").split("/")
    return any(
        len(steps) == path.count("/") + 1 and all(map(matches_shell_pattern, path.split("/"), steps))
        for path in (name, "SKILL.md", *_paths_of(name, folders))
    )


def _paths_of(name: str, folders: Folders) -> list[str]:
    """Return the paths of the skill's folder and of its file, both absolute and from pi's own folder."""
    places = [place for folder in folders.reads if is_there(place := f"{folder}/{name}")]
    places += [os.path.relpath(place, folders.home) for place in places]
    return [*places, *(f"{place}/SKILL.md" for place in places)]


def calls(record: dict[str, Any]) -> Iterator[Call]:
    message = table(record, "message")
    for part in items(message, "content"):  # its model has no tool for skills, and reads their files
        if isinstance(part, dict) and part.get("type") == "toolCall" and part.get("name") in ("read", "bash"):
            names = skills_read_by(part.get("arguments")) | skills_loaded_by(part.get("arguments"))
            yield from (Call(name, part.get("id")) for name in names)
    if message.get("role", "user") != "user":
        return
    for text in texts_of(message.get("content")):
        if skill := re.match('<skill name="(.*?)"', text):
            yield Call(skill[1])


def providers(url: str, model: str) -> dict[str, object]:
    """Return the settings that name the stand-in model. OpenClaw has the same format."""
    provider = {
        "baseUrl": f"{url}/v1",
        "apiKey": "none",
        "api": "openai-completions",
        "models": [{"id": model, "name": model}],
    }
    return {"providers": {"stand-in": provider}}


def start(setting: Setting) -> Start:
    model = setting.choices.text("defaultModel") or ANY_MODEL
    arguments = ("--no-session", "--no-extensions", "--model", f"stand-in/{model}", "-p", setting.prompt)
    return Start(arguments, {"PI_OFFLINE": "1"}, {"models.json": providers(setting.url, model)})


_RECIPE = Recipe(
    settings={"settings.json": ("defaultModel", "skills")},
    start=start,
    read=read_xml_list,
    leaves_out=(Trait.NO_MODEL, Trait.INERT),
)


AGENT = Agent(
    name="pi",
    title="pi",
    folders=folders,
    variables=("PI_CODING_AGENT_DIR",),
    project=".agents/skills",
    quirks=Quirks(
        refuses=(
            *NOT_YAML_TEXT,
            Trait.UTF16,
            Trait.BYTE_ORDER_MARK,
            Trait.NO_FRONTMATTER,
            Trait.UNQUOTED_COLON,
            Trait.REPEATED_KEY,
            Trait.UNINDENTED_LINE,
            Trait.NO_DESCRIPTION,
        )
    ),
    probe=Probe("pi", ask, read, package="/pi-coding-agent/"),
    recipe=_RECIPE,
    switches=switches,
    switch_applies=switch_applies,
    records=Records(
        ("sessions/*/*.jsonl",), (b"<skill name=", b"/SKILL.md", LOAD.encode()), calls, complete=False
    ),
)
