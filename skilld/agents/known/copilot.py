"""Describes Copilot CLI: its folders, how to probe it, and what it records."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from skilld.agents.context import ALL_OF_XML, ANY_MODEL, Budget, ListEntry, Recipe, SkillList, read_xml_list
from skilld.agents.model import (
    Addition,
    Agent,
    Call,
    Environment,
    Folders,
    PromptHook,
    Records,
    files_read_by,
    skills_loaded_by,
)
from skilld.agents.plugins import Plugin
from skilld.agents.probes import Answer, Loaded, Probe, Reply, Setting, Start, json_list
from skilld.agents.quirks import NOT_YAML_TEXT, Quirks, Trait
from skilld.agents.settings import Switch, listed_as_off, read_settings, table
from skilld.index import LOAD


def folders(env: Environment) -> Folders:
    added = env.listed("COPILOT_SKILLS_DIRS")
    if moved := env.moved("COPILOT_HOME"):
        return Folders.at(moved, *added)
    return Folders.at(env.path(".copilot"), env.common, *added)


def ask(setting: Setting) -> Start:
    # Copilot unpacks over 200 MB of itself into its cache, so that folder is kept between probes.
    # On macOS it ignores XDG_CACHE_HOME, but its own variable works everywhere.
    return Start(
        ("skill", "list", "--json"), {"COPILOT_AUTO_UPDATE": "false", "COPILOT_PKG_CACHE_HOME": setting.cache}
    )


def read(reply: Reply) -> Answer:
    return Answer(
        tuple(
            Loaded(skill["name"], f"{skill['path'].removesuffix('/SKILL.md')}/SKILL.md")
            for skill in json_list(reply.stdout)
            if skill.get("source") != "builtin"
        ),
        dict(re.findall(r"^ *\S (/.*?/SKILL\.md): (.*)", reply.stderr, re.MULTILINE)),
    )


def switches(folders: Folders) -> Iterable[Switch]:
    return listed_as_off(f"{folders.home}/settings.json", "disabledSkills")


def calls(record: dict[str, Any]) -> Iterator[Call]:
    if record["type"] == "skill.invoked":
        yield Call(record["data"]["name"], record.get("id"))
    elif record["type"] == "tool.execution_start":
        find = files_read_by if record["data"].get("toolName") == "view" else skills_loaded_by
        yield from (Call(name, record.get("id")) for name in find(record["data"].get("arguments")))


def plugins(folders: Folders) -> Iterator[Plugin]:
    for name, is_on in table(read_settings(f"{folders.home}/settings.json"), "enabledPlugins").items():
        yield Plugin(name, installed=True, enabled=is_on is True)


_MORE_NAMES = r"Additional skills available \(invoke by name\): (.*?)(?:\.\.\. and \d+ more.*)?$"


def start(setting: Setting) -> Start:
    variables = {
        "COPILOT_PROVIDER_BASE_URL": f"{setting.url}/v1",
        "COPILOT_MODEL": setting.choices.text("COPILOT_MODEL", "model") or ANY_MODEL,
        "COPILOT_OFFLINE": "true",
        "COPILOT_AUTO_UPDATE": "false",
        "COPILOT_PKG_CACHE_HOME": setting.cache,
    }
    return Start(("-p", setting.prompt), variables)


def read_list(text: str) -> SkillList | None:
    """Return the skills that have an entry, and those that are only named after the entries."""
    listed = read_xml_list(text)
    if listed is None or not (more := re.search(_MORE_NAMES, text, re.MULTILINE)):
        return listed
    names = (ListEntry(name.strip()) for name in more[1].split(","))
    return SkillList((*listed.entries, *names), listed.text)


_RECIPE = Recipe(
    settings={"settings.json": ("model", "disabledSkills")},
    variables=("COPILOT_MODEL", "SKILL_CHAR_BUDGET"),
    start=start,
    read=read_list,
    leaves_out=(Trait.NO_MODEL, Trait.INERT),
    budget=Budget(
        characters=lambda choices: int(choices.number("SKILL_CHAR_BUDGET") or 15_000),
        own=lambda _: 800,
        entry="<skill>\n  <name>{name}</name>\n  <description>{description}</description>\n"
        "  <location>user</location>\n</skill>\n",
        escapes=ALL_OF_XML,
        past_it="it sends bare names, and after a few hundred of those it leaves skills out",
        setting="raise the variable SKILL_CHAR_BUDGET from 15000",
    ),
)


def _hook_additions(command: str) -> list[Addition]:
    """Copilot keeps no rule that allows a command everywhere, so the hook also answers for `skilld load`."""
    hook = {"type": "command", "bash": command}
    hooks = {"userPromptSubmitted": [hook], "permissionRequest": [{**hook, "matcher": "bash"}]}
    return [Addition("hooks/skilld.json", (), json.dumps({"version": 1, "hooks": hooks}, indent=2) + "\n")]


AGENT = Agent(
    name="copilot",
    title="Copilot CLI",
    folders=folders,
    variables=("COPILOT_HOME", "COPILOT_SKILLS_DIRS"),
    project=".agents/skills",
    quirks=Quirks(
        refuses=(
            *NOT_YAML_TEXT,
            Trait.UTF16,
            Trait.NO_FRONTMATTER,
            Trait.UNQUOTED_COLON,
            Trait.REPEATED_KEY,
            Trait.LIST_HINT,
            Trait.LONG_DESCRIPTION,
            Trait.NON_ASCII_NAME,
            Trait.SYMBOL_IN_NAME,
            Trait.LONG_NAME,
        ),
    ),
    probe=Probe("copilot", ask, read, package="/@github/"),
    recipe=_RECIPE,
    switches=switches,
    records=Records(
        ("session-state/*/events.jsonl",), (b"skill.invoked", b"/SKILL.md", LOAD.encode()), calls
    ),
    plugins=plugins,
    servers=lambda folders: table(read_settings(f"{folders.home}/mcp-config.json"), "mcpServers"),
    hook=PromptHook(_hook_additions, ("settings.json", "disableAllHooks", True), sign="COPILOT_CLI"),
)
