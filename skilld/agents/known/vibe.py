"""Describes Mistral Vibe: its folders, and how to probe it."""

from collections.abc import Iterable

from skilld.agents.model import (
    Agent,
    Environment,
    Folders,
)
from skilld.agents.probes import Answer, Loaded, Probe, Reply, Setting, Start, json_lines
from skilld.agents.quirks import NOT_YAML_TEXT, Quirks, Trait
from skilld.agents.settings import Switch, items, listed_as_off, read_settings


def folders(env: Environment) -> Folders:
    return Folders.at(env.moved("VIBE_HOME") or env.path(".vibe"), env.common)


def ask(setting: Setting) -> Start:
    client = {"clientInfo": {"name": "skilld", "version": "0"}}
    return Start(
        (),
        {"VIBE_ENABLE_TELEMETRY": "false", "VIBE_ENABLE_UPDATE_CHECKS": "false"},
        requests=(
            {"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": client},
            {"jsonrpc": "2.0", "method": "initialized", "params": {}},
            {"jsonrpc": "2.0", "id": 2, "method": "skills/list", "params": {"cwd": setting.cwd}},
        ),
        needs_open_input=True,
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
            *NOT_YAML_TEXT,
            Trait.NO_FRONTMATTER,
            Trait.UNQUOTED_COLON,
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
    probe=Probe("vibe-app-server", ask, read),
    switches=switches,
)
