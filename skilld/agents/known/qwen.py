"""Describes Qwen Code: its folders, how to probe it, and what it records."""

from collections.abc import Iterator
from typing import Any

from skilld.agents.context import ALL_OF_XML, ANY_MODEL, Budget, Recipe, read_xml_list
from skilld.agents.model import (
    Agent,
    Call,
    Environment,
    Folders,
    PromptHook,
    Records,
    command_hook,
    skill_expanded_in,
    skills_loaded_by,
    skills_read_by,
)
from skilld.agents.probes import Answer, Loaded, Probe, Reply, Setting, Start, json_list
from skilld.agents.quirks import Quirks, Trait
from skilld.agents.settings import Switch, items, read_settings, table
from skilld.index import LOAD

_QUIET = {"privacy": {"usageStatisticsEnabled": False}, "general": {"enableAutoUpdate": False}}
# Each of these lists overrides those before it.
_SWITCH_KEYS = {"skills.defaultDisabled": "off", "skills.enabled": "on", "skills.disabled": "off"}


def folders(env: Environment) -> Folders:
    return Folders.at(env.moved("QWEN_HOME") or env.path(".qwen"), env.common)


def ask(_: Setting) -> Start:
    # Qwen needs a provider to start. /status is answered locally, so the address is never called.
    return Start(
        ("--auth-type", "openai", "--output-format", "json", "--chat-recording=false", "/status"),
        {"OPENAI_API_KEY": "none", "OPENAI_MODEL": "none", "OPENAI_BASE_URL": "http://127.0.0.1:9"},
        {"settings.json": _QUIET},
    )


def read(reply: Reply) -> Answer:
    start = json_list(reply.stdout)[0]
    return Answer(tuple(map(Loaded, start["slash_commands"])), version=start.get("qwen_code_version"))


def switches(folders: Folders) -> Iterator[Switch]:
    file = f"{folders.home}/settings.json"
    settings = read_settings(file)
    for key, state in _SWITCH_KEYS.items():
        for name in items(settings, key):
            if isinstance(name, str) and name.strip():
                yield Switch(name.strip(), state, file, key)


def calls(record: dict[str, Any]) -> Iterator[Call]:
    """Yield the skills that the model calls, reads or loads, and those that the user calls as `/NAME`."""
    if "message" not in record:
        return
    for part in record["message"]["parts"]:
        call = part.get("functionCall", {})
        if call.get("name") == "skill":
            yield Call(call["args"]["skill"], record.get("uuid"))
        elif call:
            find = skills_read_by if call.get("name") == "read_file" else skills_loaded_by
            yield from (Call(name, record.get("uuid")) for name in find(call.get("args")))
        elif record.get("type") == "user" and (skill := skill_expanded_in(part.get("text", ""))):
            yield Call(skill, record.get("uuid"))


_SETTINGS = ("model.name", "skills.disabled", "skills.defaultDisabled", "skills.enabled")


def start(setting: Setting) -> Start:
    variables = {
        "OPENAI_BASE_URL": f"{setting.url}/v1",
        "OPENAI_API_KEY": "none",
        "OPENAI_MODEL": setting.choices.text("model.name") or ANY_MODEL,
    }
    arguments = ("--auth-type", "openai", "--chat-recording=false", "-p", setting.prompt)
    return Start(arguments, variables, {"settings.json": _QUIET})


_RECIPE = Recipe(
    settings={"settings.json": _SETTINGS},
    start=start,
    read=read_xml_list,
    leaves_out=(Trait.NO_MODEL, Trait.INERT, Trait.CONDITIONAL),
    budget=Budget(
        characters=lambda _: 8_000,
        own=lambda _: 5_900,
        entry="<skill>\n<name>\n{name}\n</name>\n<description>\n{description} (user)\n</description>\n"
        "<location>\nuser\n</location>\n</skill>\n",
        escapes=ALL_OF_XML,
        past_it="it sends only the first line of each description",
        kept_past_it="first line",
        is_at_risk=lambda description: "\n" in description.strip(),
        to_do="Put each description on one line",
    ),
)


AGENT = Agent(
    name="qwen",
    title="Qwen Code",
    folders=folders,
    variables=("QWEN_HOME",),
    project=".agents/skills",
    quirks=Quirks(
        refuses=(
            Trait.UTF16,
            Trait.NO_FRONTMATTER,
            Trait.NO_NAME,
            Trait.NO_DESCRIPTION,
            Trait.SPACE_IN_NAME,
            Trait.SYMBOL_IN_NAME,
            Trait.IN_CATEGORY,
        ),
        unlisted=(Trait.NO_COMMAND,),
    ),
    probe=Probe(
        "qwen",
        ask,
        read,
        lists_built_in_skills=True,
        no_skills_with=("QWEN_CODE_SIMPLE", "QWEN_CODE_SAFE_MODE"),
    ),
    recipe=_RECIPE,
    switches=switches,
    switch_applies=lambda switch, name, _: switch.skill.lower() == name.lower(),
    records=Records(
        ("projects/*/chats/**/*.jsonl", "projects/*/subagents/*/*.jsonl"),
        (b'"skill"', b"Base directory for this skill", b"/SKILL.md", LOAD.encode()),
        calls,
    ),
    servers=lambda folders: table(read_settings(f"{folders.home}/settings.json"), "mcpServers"),
    hook=PromptHook(
        lambda command: [command_hook("settings.json", "UserPromptSubmit", command)],
        ("settings.json", "disableAllHooks", True),
        reads=True,
        project_switches={".qwen/settings.json": "skills.disabled"},
    ),
)
