"""Describes Mistral Vibe: its folders, and how to probe it."""

from collections.abc import Iterable

from skilld.agents.model import (
    Agent,
    Answer,
    Environment,
    Folders,
    Loaded,
    Probe,
    ProbeFolders,
    Question,
    Reply,
    json_lines,
)
from skilld.agents.quirks import Quirks, Trait
from skilld.agents.settings import Switch, items, listed_as_off, read_settings


def folders(env: Environment) -> Folders:
    return Folders.at(env.moved("VIBE_HOME") or env.path(".vibe"), env.common)


def ask(paths: ProbeFolders) -> Question:
    client = {"clientInfo": {"name": "skilld", "version": "0"}}
    return Question(
        (),
        {"VIBE_ENABLE_TELEMETRY": "false", "VIBE_ENABLE_UPDATE_CHECKS": "false"},
        requests=(
            {"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": client},
            {"jsonrpc": "2.0", "method": "initialized", "params": {}},
            {"jsonrpc": "2.0", "id": 2, "method": "skills/list", "params": {"cwd": paths.cwd}},
        ),
    )


def read(reply: Reply) -> Answer:
    responses = {line.get("id"): line for line in json_lines(reply.stdout)}
    return Answer(
        tuple(
            Loaded(skill["name"]) for skill in responses[2]["result"]["skills"] if skill["source"] == "local"
        ),
        version=responses[1]["result"]["serverInfo"]["version"],
    )


def switches(folders: Folders) -> Iterable[Switch]:
    file = f"{folders.home}/config.toml"
    if allowed := items(read_settings(file), "enabled_skills"):  # Vibe then ignores `disabled_skills`
        others = Switch("*", "off", file, "enabled_skills")
        return [others, *(others._replace(skill=str(name), state="on") for name in allowed)]
    return listed_as_off(file, "disabled_skills")


AGENT = Agent(
    name="vibe",
    title="Vibe",
    folders=folders,
    variables=("VIBE_HOME",),
    project=".agents/skills",
    quirks=Quirks(
        refuses=(
            Trait.NO_FRONTMATTER,
            Trait.UNQUOTED_COLON,
            Trait.UNCLOSED_BRACKET,
            Trait.SYMBOL_FIRST,
            Trait.STRAY_QUOTE,
            Trait.LOOSE_VALUE,
            Trait.NUMBER_FOR_TEXT,
            Trait.LIST_DESCRIPTION,
            Trait.BAD_YAML,
            Trait.NO_NAME,
            Trait.NO_DESCRIPTION,
            Trait.LONG_DESCRIPTION,
            Trait.SPACE_IN_NAME,
            Trait.NON_ASCII_NAME,
            Trait.SYMBOL_IN_NAME,
            Trait.LONG_NAME,
            Trait.NAME_FORMAT,
            Trait.IN_CATEGORY,
        )
    ),
    probe=Probe("vibe-app-server", ask, read, needs_open_input=True),
    switches=switches,
)
