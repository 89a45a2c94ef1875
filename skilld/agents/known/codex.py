"""Describes Codex: its folders, how to probe it, and what it records."""

import os
import re
from collections.abc import Iterator
from typing import Any

from skilld.agents.model import Agent, Environment, Folders
from skilld.agents.probing import Answer, Loaded, Probe, ProbeFolders, Question, Reply, json_lines
from skilld.agents.quirks import Quirks, Trait
from skilld.agents.records import Call, Plugin, Records, texts_of
from skilld.agents.settings import Switch, cached_plugins, items, names_in, read_settings, table


def folders(env: Environment) -> Folders:
    return Folders.at(env.moved("CODEX_HOME") or env.path(".codex"), env.common)


def ask(paths: ProbeFolders) -> Question:
    return Question(
        ("app-server", "--disable", "plugins"),
        requests=(
            {"id": 1, "method": "initialize", "params": {"clientInfo": {"name": "skilld", "version": "0"}}},
            {"method": "initialized"},
            {"id": 2, "method": "skills/list", "params": {"cwds": [paths.cwd], "forceReload": True}},
        ),
    )


def read(reply: Reply) -> Answer:
    listing = {line.get("id"): line for line in json_lines(reply.stdout)}[2]["result"]["data"][0]
    return Answer(
        tuple(
            Loaded(skill["name"], skill["path"])
            for skill in listing["skills"]
            if skill.get("scope") != "system"
        ),
        {fault["path"]: fault["message"] for fault in listing.get("errors", ())},
    )


def switches(folders: Folders) -> Iterator[Switch]:
    file = f"{folders.home}/config.toml"
    for entry in items(read_settings(file), "skills.config"):
        if isinstance(entry, dict) and entry.get("enabled") is False:
            yield Switch(str(entry.get("path") or entry.get("name")), "off", file, "[[skills.config]]")


def calls(record: dict[str, Any]) -> Iterator[Call]:
    if record["type"] != "response_item":
        return
    for text in texts_of(record["payload"].get("content")):
        if skill := re.match("<skill>\n<name>(.*?)</name>", text):
            yield Call(skill[1])


def plugins(folders: Folders) -> Iterator[Plugin]:
    installed = table(read_settings(f"{folders.home}/config.toml"), "plugins")
    cached = cached_plugins(folders.home)
    for name in sorted({*installed, *cached}):
        plugin, _, marketplace = name.partition("@")
        folder = f"{folders.home}/plugins/cache/{marketplace}/{plugin}"
        versions = [f"{folder}/{version}" for version in names_in(folder)]
        is_on = isinstance(installed.get(name), dict) and installed[name].get("enabled") is not False
        newest = max(versions, key=os.path.getmtime, default=None)
        yield Plugin(id=name, installed=name in installed, enabled=is_on, cached=name in cached, path=newest)


AGENT = Agent(
    name="codex",
    title="Codex",
    folders=folders,
    variables=("CODEX_HOME",),
    default=True,
    project=".agents/skills",
    quirks=Quirks(
        refuses=(
            Trait.SYMLINKED_FILE,
            Trait.UTF16,
            Trait.NOT_UTF8,
            Trait.BYTE_ORDER_MARK,
            Trait.NO_FRONTMATTER,
            Trait.STRAY_QUOTE,
            Trait.LIST_DESCRIPTION,
            Trait.BAD_YAML,
            Trait.NO_DESCRIPTION,
            Trait.LONG_NAME,
        ),
        loads_inner_skills=True,
    ),
    probe=Probe("codex", ask, read, needs_open_input=True),
    switches=switches,
    records=Records(
        ("sessions/**/rollout-*.jsonl", "archived_sessions/**/rollout-*.jsonl"),
        (b"<skill>",),
        calls,
        complete=False,
    ),
    plugins=plugins,
    servers=("config.toml", "mcp_servers"),
)
