"""Describes pi: its folders, how to probe it, and what it records."""

import os
import re
from collections.abc import Iterator
from typing import Any

from skilld.agents.model import Agent, Environment, Folders
from skilld.agents.probing import Answer, Loaded, Probe, ProbeFolders, Question, Reply, json_lines
from skilld.agents.quirks import Quirks, Trait
from skilld.agents.records import Call, Records, texts_of
from skilld.agents.settings import Switch, items, names_in, read_settings, table
from skilld.text import matches_shell_pattern

# The signs that start an entry of pi's setting `skills`. Each overrides those before it.
_SIGNS = {"!": "off", "+": "on", "-": "off"}


def folders(env: Environment) -> Folders:
    return Folders.at(env.moved("PI_CODING_AGENT_DIR") or env.path(".pi/agent"), env.common)


def ask(_: ProbeFolders) -> Question:
    arguments = ("--mode", "rpc", "--no-session", "--no-extensions")
    return Question(arguments, {"PI_OFFLINE": "1"}, requests=({"type": "get_commands"},))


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
    """Yield a switch for each path or `!pattern` in `skills`. `pi config` writes such paths."""
    file = f"{folders.home}/settings.json"
    entries = [each for each in items(read_settings(file), "skills") if isinstance(each, str)]
    for sign, state in _SIGNS.items():
        for entry in (each[1:] for each in entries if each.startswith(sign)):
            path = os.path.normpath(os.path.join(folders.home, entry))
            skills = _skills_matching(folders, entry, path) if sign == "!" else [path]
            yield from (Switch(skill, state, file, "skills") for skill in skills)


def _skills_matching(folders: Folders, pattern: str, as_path: str) -> Iterator[str]:
    """Yield the skills in pi's folders that match. A pattern with no slash is for a folder's name."""
    for folder in folders.reads:
        for name in names_in(folder):
            paths = (f"{folder}/{name}", f"{folder}/{name}/SKILL.md")
            if matches_shell_pattern(name, pattern) or (
                "/" in pattern and any(matches_shell_pattern(path, as_path) for path in paths)
            ):
                yield paths[-1]


def calls(record: dict[str, Any]) -> Iterator[Call]:
    message = table(record, "message")
    if message.get("role", "user") != "user":
        return
    for text in texts_of(message.get("content")):
        if skill := re.match('<skill name="(.*?)"', text):
            yield Call(skill[1])


AGENT = Agent(
    name="pi",
    title="pi",
    folders=folders,
    variables=("PI_CODING_AGENT_DIR",),
    project=".agents/skills",
    quirks=Quirks(
        refuses=(
            Trait.UTF16,
            Trait.BYTE_ORDER_MARK,
            Trait.NO_FRONTMATTER,
            Trait.UNQUOTED_COLON,
            Trait.UNCLOSED_BRACKET,
            Trait.SYMBOL_FIRST,
            Trait.STRAY_QUOTE,
            Trait.LOOSE_VALUE,
            Trait.REPEATED_KEY,
            Trait.NUMBER_FOR_TEXT,
            Trait.LIST_DESCRIPTION,
            Trait.UNINDENTED_LINE,
            Trait.BAD_YAML,
            Trait.NO_DESCRIPTION,
        )
    ),
    probe=Probe("pi", ask, read, needs_open_input=True),
    switches=switches,
    records=Records(("sessions/*/*.jsonl",), (b"<skill name=",), calls, complete=False),
)
