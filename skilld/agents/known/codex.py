"""Describes Codex: its folders, how to probe it, and what it records."""

import json
import os
import re
from collections.abc import Iterator
from typing import Any

from skilld.agents.context import Budget, ListEntry, Recipe, SkillList
from skilld.agents.model import (
    Agent,
    Approval,
    Call,
    Environment,
    Folders,
    PromptHook,
    Records,
    command_hook,
    skills_read_by,
    texts_of,
)
from skilld.agents.plugins import CLAUDE_MANIFEST, Plugin, PluginFormat, cached_plugins
from skilld.agents.probes import Answer, Loaded, Probe, Reply, Setting, Start, json_lines
from skilld.agents.quirks import Quirks, Trait
from skilld.agents.settings import (
    Choices,
    Switch,
    items,
    names_in,
    read_settings,
    table,
    value_at,
)


def folders(env: Environment) -> Folders:
    return Folders.at(env.moved("CODEX_HOME") or env.path(".codex"), env.common)


def ask(setting: Setting) -> Start:
    return Start(
        ("app-server", "--disable", "plugins"),
        requests=(
            {"id": 1, "method": "initialize", "params": {"clientInfo": {"name": "skilld", "version": "0"}}},
            {"method": "initialized"},
            {"id": 2, "method": "skills/list", "params": {"cwds": [setting.cwd], "forceReload": True}},
        ),
        needs_open_input=True,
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
    item = record["payload"]
    for text in texts_of(item.get("content")):
        if skill := re.match("<skill>\n<name>(.*?)</name>", text):
            yield Call(skill[1])
    # Its model has no tool for skills, and reads their files with a shell command.
    if item.get("type") in ("function_call", "custom_tool_call") and item.get("name") != "apply_patch":
        for name in skills_read_by(item.get("arguments") or item.get("input")):
            yield Call(name, item.get("call_id"))


def plugins(folders: Folders) -> Iterator[Plugin]:
    installed = table(read_settings(f"{folders.home}/config.toml"), "plugins")
    cached = cached_plugins(folders.home)
    for name in sorted({*installed, *cached}):
        plugin, _, marketplace = name.partition("@")
        folder = f"{folders.home}/plugins/cache/{marketplace}/{plugin}"
        version = max(names_in(folder), key=_version_order, default=None)
        is_on = isinstance(installed.get(name), dict) and installed[name].get("enabled") is not False
        path = version and f"{folder}/{version}"
        yield Plugin(name, name in installed, is_on, name in cached, path, watched=(folder,))


def _version_order(version: str) -> tuple[bool, list[str]]:
    """Of the versions in its cache, Codex loads the one called `local`, or else the highest."""
    return version == "local", [part.zfill(20) if part.isdecimal() else part for part in version.split(".")]


_PLUGIN_FORMAT = PluginFormat(
    records=("plugins/cache", "config.toml"),
    manifests=(".codex-plugin/plugin.json", CLAUDE_MANIFEST),
    stand_ins="skills",
    tops=lambda listed, _: [path for path in listed if os.path.normpath(path) != "."] or ["skills"],
    depth=6,
)


_SETTINGS = (
    *("model", "model_context_window", "features.omit_skill_descriptions"),
    *("skills.max_context_tokens", "skills.include_instructions", "skills.bundled.enabled"),
    *("skills.config.*.name", "skills.config.*.path", "skills.config.*.enabled"),
)
_MOST_TOKENS = 10_000  # a higher max_context_tokens counts as this


def _with_real_home(switch: object) -> object:
    """Return an entry of `[[skills.config]]` with its `~` expanded, which would mean the scratch home."""
    if isinstance(switch, dict) and str(switch.get("path")).startswith("~/"):
        return {**switch, "path": os.path.expanduser(switch["path"])}
    return switch


def _characters(choices: Choices) -> int:
    """Return the budget, which is 2% of the model's window, at four bytes for a token."""
    if chosen := choices.number("skills.max_context_tokens"):
        return int(4 * min(chosen, _MOST_TOKENS))
    return int(4 * (choices.number("model_context_window") or 272_000) * 0.02)


def _withheld_by(choices: Choices) -> str | None:
    return "skills.include_instructions" if choices.value("skills.include_instructions") is False else None


def start(setting: Setting) -> Start:
    config: dict[str, object] = {
        "model_provider": "stand-in",
        "model_providers": {"stand-in": {"name": "stand-in", "base_url": f"{setting.url}/v1"}},
        "analytics": {"enabled": False},
    }
    if isinstance(switches := setting.choices.value("skills.config"), list):
        config["skills"] = {"config": [_with_real_home(switch) for switch in switches]}
    arguments = ("exec", "--skip-git-repo-check", "--ephemeral", "--disable", "plugins", setting.prompt)
    return Start(arguments, files={"config.toml": config})


def read_list(text: str) -> SkillList | None:
    if "<skills_instructions>" not in text:
        return None
    listed = text.partition("<skills_instructions>")[2].partition("</skills_instructions>")[0]
    entries: list[ListEntry] = []
    for name, description in re.findall(r"^- (.+?): (.*)\(file: .*\)$", listed, re.MULTILINE):
        entries.append(ListEntry(name, description.strip()))
        if ":" in name:  # a skill below a plugin's manifest is listed as `plugin:name`
            entries.append(ListEntry(name.partition(":")[2], description.strip()))
    return SkillList(tuple(entries), listed)


_RECIPE = Recipe(
    settings={"config.toml": _SETTINGS},
    start=start,
    read=read_list,
    leaves_out=(Trait.MANUAL_IN_CODEX,),
    withheld_by=_withheld_by,
    names_only="It sends no descriptions unless you set features.omit_skill_descriptions = false.",
    budget=Budget(
        characters=_characters,
        own=lambda _: 600,
        entry="- {name}: {description}(file: r0/{link}/SKILL.md)\n",
        length=lambda text: len(text.encode(errors="replace")),
        most_description=lambda _: 1024,
        past_it="it shortens any descriptions, and then leaves out the end of the alphabet",
        sends_descriptions=lambda choices: choices.value("features.omit_skill_descriptions") is False,
        setting=f"raise max_context_tokens under [skills] in its config.toml, up to {_MOST_TOKENS}",
    ),
)


def _is_approved(home: str, group: int, position: int = 0) -> bool:
    """Codex keeps an approval by the hook's position, with a hash of the hook and its defaults."""
    from hashlib import sha256  # most runs save this import

    states = table(read_settings(f"{home}/config.toml"), "hooks.state")
    keys = (
        f"{each}/hooks.json:user_prompt_submit:{group}:{position}" for each in (home, os.path.realpath(home))
    )
    state = next((states[key] for key in keys if key in states), None)
    hook = read_settings(f"{home}/hooks.json")["hooks"]["UserPromptSubmit"][group]["hooks"][position]
    identity = {"event_name": "user_prompt_submit", "hooks": [{"timeout": 600, "async": False, **hook}]}
    text = json.dumps(identity, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    is_current = (
        value_at(state, "trusted_hash") == f"sha256:{sha256(text.encode(errors='replace')).hexdigest()}"
    )
    return is_current and value_at(state, "enabled") is not False


_HOOK = PromptHook(
    lambda command: [command_hook("hooks.json", "UserPromptSubmit", command)],
    ("config.toml", "features.hooks", False),
    reads=True,
    approval=Approval(
        "Start Codex, type /hooks, and trust skilld's hook.", _is_approved, "--dangerously-bypass-hook-trust"
    ),
)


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
        instruction_limit=(32 << 10, "project_doc_max_bytes in Codex's config.toml"),
    ),
    probe=Probe("codex", ask, read),
    recipe=_RECIPE,
    switches=switches,
    records=Records(
        ("sessions/**/rollout-*.jsonl", "archived_sessions/**/rollout-*.jsonl"),
        (b"<skill>", b"/SKILL.md"),
        calls,
        complete=False,
    ),
    plugins=plugins,
    plugin_format=_PLUGIN_FORMAT,
    servers=lambda folders: table(read_settings(f"{folders.home}/config.toml"), "mcp_servers"),
    hook=_HOOK,
)
