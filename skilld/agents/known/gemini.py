"""Describes Gemini CLI: its folders, how to probe it, and what it records."""

import os
import re
from collections.abc import Iterable, Iterator
from typing import Any

from skilld.agents.context import Recipe, read_xml_list
from skilld.agents.model import (
    Addition,
    Agent,
    Call,
    Environment,
    Folders,
    PromptHook,
    Records,
    command_hook,
    files_read_by,
    skills_loaded_by,
)
from skilld.agents.plugins import Plugin, PluginFormat, read_manifest
from skilld.agents.probes import Answer, Loaded, Probe, Reply, Setting, Start
from skilld.agents.quirks import Quirks, Trait
from skilld.agents.settings import Switch, items, listed_as_off, names_in, read_settings, table
from skilld.base.hanging import RemoteMounts
from skilld.base.text import matches_shell_pattern
from skilld.index import LOAD


def folders(env: Environment) -> Folders:
    env = env._replace(home=env.moved("GEMINI_CLI_HOME") or env.home)
    return Folders.at(env.path(".gemini"), env.common)


def ask(_: Setting) -> Start:
    return Start(
        ("skills", "list"),
        {"GEMINI_CLI_NO_RELAUNCH": "true", "NO_COLOR": "1"},
        {"settings.json": {"privacy": {"usageStatisticsEnabled": False}}},
    )


def read(reply: Reply) -> Answer:
    skills, name = [], None
    for line in reply.stdout.split("\n"):
        if heading := re.fullmatch(r"(\S.*) \[(?:En|Dis)abled\](?: \[.*\])?", line):
            name = heading[1]
        elif name and (location := re.fullmatch(r" +Location: +(/.*)", line)):
            skills.append(Loaded(name, location[1]))
            name = None
    if not skills and "No skills discovered" not in reply.stdout:
        raise ValueError("no list of skills")
    return Answer(tuple(skills))


def switches(folders: Folders) -> Iterable[Switch]:
    file = f"{folders.home}/settings.json"
    if table(read_settings(file), "skills").get("enabled") is False:
        return [Switch("*", "off", file, "skills.enabled")]
    return listed_as_off(file, "skills.disabled")


def calls(record: dict[str, Any]) -> Iterator[Call]:
    for call in record.get("toolCalls", ()):
        find = files_read_by if call["name"] == "read_file" else skills_loaded_by
        names = [call["args"]["name"]] if call["name"] == "activate_skill" else find(call.get("args"))
        for name in names:  # each call is recorded twice, with the same id
            yield Call(name, call.get("id") or record.get("id"))


_PLUGIN_FORMAT = PluginFormat(
    records=("extensions", "extensions/extension-enablement.json"),
    manifests=("gemini-extension.json",),
    stand_ins="extensions",
    prefixes=False,
)


def plugins(folders: Folders) -> Iterator[Plugin]:
    top, enablement = (f"{folders.home}/{each}" for each in _PLUGIN_FORMAT.records)
    rules, user_home = read_settings(enablement), os.path.dirname(folders.home)
    for folder in names_in(top):
        record = f"{top}/{folder}/.gemini-extension-install.json"
        install = read_settings(record)
        path = str(install.get("source")) if install.get("type") == "link" else f"{top}/{folder}"
        if "\0" in path or RemoteMounts().hung_on_way_to(path):
            continue
        if manifest := read_manifest(path, _PLUGIN_FORMAT):
            name = str(manifest.get("name") or folder)
            is_on = _is_on_in(user_home, items(rules.get(name), "overrides"))
            yield Plugin(name, installed=True, enabled=is_on, path=path, watched=(record,))


def _is_on_in(folder: str, rules: list[Any]) -> bool:
    """Tell whether an extension is on in a folder. The last rule that matches decides, and `!` means off."""
    for rule in reversed(list(map(str, rules))):
        if matches_shell_pattern(f"{folder}/", rule.removeprefix("!").replace("[", "[[]")):
            return not rule.startswith("!")
    return True


def start(setting: Setting) -> Start:
    variables = {
        "GOOGLE_GEMINI_BASE_URL": setting.url,
        "GEMINI_API_KEY": "none",
        "GEMINI_CLI_NO_RELAUNCH": "true",
        "GEMINI_CLI_TRUST_WORKSPACE": "true",
    }
    settings = {
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "privacy": {"usageStatisticsEnabled": False},
    }
    return Start(("-p", setting.prompt), variables, {"settings.json": settings})


_RECIPE = Recipe(
    settings={"settings.json": ("model.name", "skills.enabled", "skills.disabled")},
    variables=("GEMINI_MODEL",),
    start=start,
    read=read_xml_list,
)


def _hook_additions(command: str) -> list[Addition]:
    rule = f"""[[rule]]
toolName = "run_shell_command"
commandPrefix = "{LOAD}"
decision = "allow"
priority = 1
"""
    return [command_hook("settings.json", "BeforeAgent", command), Addition("policies/skilld.toml", (), rule)]


AGENT = Agent(
    name="gemini",
    title="Gemini CLI",
    folders=folders,
    variables=("GEMINI_CLI_HOME",),
    not_its_own=("antigravity", "config", "GEMINI.md"),
    project=".agents/skills",
    quirks=Quirks(
        refuses=(
            Trait.NO_FRONTMATTER,
            Trait.NO_NAME,
            Trait.NO_DESCRIPTION,
            Trait.IN_CATEGORY,
        )
    ),
    probe=Probe("gemini", ask, read),
    recipe=_RECIPE,
    switches=switches,
    # A subagent's chat lies in a folder that is named after its parent's.
    records=Records(("tmp/*/chats/**/*.jsonl",), (b"activate_skill", b"/SKILL.md", LOAD.encode()), calls),
    plugins=plugins,
    plugin_format=_PLUGIN_FORMAT,
    servers=lambda folders: table(read_settings(f"{folders.home}/settings.json"), "mcpServers"),
    hook=PromptHook(
        _hook_additions,
        ("settings.json", "hooksConfig.enabled", False),
        project_switches={".gemini/settings.json": "skills.disabled"},
        sign="GEMINI_CLI",
    ),
)
