"""Describes Claude Code: its folders, how to probe it, and what it records."""

import functools
import os
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from skilld.agents.context import Budget, ListEntry, Recipe, SkillList
from skilld.agents.model import (
    Addition,
    Agent,
    Call,
    Environment,
    Folders,
    PromptHook,
    Records,
    Totals,
    command_hook,
    files_read_by,
    skills_loaded_by,
    texts_of,
)
from skilld.agents.plugins import CLAUDE_FORMAT, MARKETPLACE, Plugin, cached_plugins, market_entry
from skilld.agents.probes import Answer, Loaded, Probe, Reply, Setting, Start, json_lines
from skilld.agents.quirks import Quirks, Trait
from skilld.agents.settings import Choices, Switch, items, read_settings, table, value_at
from skilld.base.clock import parse_time
from skilld.base.hanging import RemoteMounts
from skilld.base.paths import home
from skilld.index import LOAD

# Without these flags, a skill folder that is also a plugin gets its hooks and MCP servers started.
# A project's settings can name a program that prints a key, which must not be run either.
_GUARDS = ("--strict-mcp-config", "--settings", '{"disableAllHooks":true,"apiKeyHelper":""}')
_QUIET = {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1", "DISABLE_AUTOUPDATER": "1"}
_LATEST_MILLISECONDS = 1e14  # a time beyond this is nonsense, and might not fit a date


def folders(env: Environment) -> Folders:
    return Folders.at(env.moved("CLAUDE_CONFIG_DIR") or env.path(".claude"))


def ask(setting: Setting) -> Start:
    """Return the question that asks for Claude's commands (request 1) and its context (request 2)."""
    streams = ("--input-format", "stream-json", "--output-format", "stream-json", "--verbose")
    return Start(
        ("-p", *streams, "--no-session-persistence", *_GUARDS, "--debug-file", setting.log),
        _QUIET,
        requests=tuple(
            {"type": "control_request", "request_id": number, "request": {"subtype": subtype}}
            for number, subtype in (("1", "initialize"), ("2", "get_context_usage"))
        ),
    )


def read(reply: Reply) -> Answer:
    """Return the skills that are in Claude's context or among its commands.

    Both are needed. The commands lack the skills that only the model may call, and the context lacks
    the skills that the model may not call.
    """
    responses = [
        line["response"] for line in json_lines(reply.stdout) if line.get("type") == "control_response"
    ]
    by_id = {response["request_id"]: response["response"] for response in responses}
    start, context = by_id["1"], by_id["2"]
    in_context = context["skills"]["skillFrontmatter"] if "skills" in context else ()
    skills = [
        Loaded(skill["name"], skill["path"], tokens=skill.get("tokens"))
        for skill in in_context
        if skill.get("path")
    ]
    # A command has the frontmatter's name where that can be typed, and otherwise the link's.
    with_path = {
        name for skill in skills for name in (skill.name, os.path.basename(os.path.dirname(skill.path or "")))
    }
    skills += (
        Loaded(command["name"])
        for command in start["commands"]
        if not command.get("builtin") and command["name"] not in with_path
    )
    total = re.findall(r"Loaded (\d+) unique skills", reply.log)
    # Claude still lists a skill whose frontmatter it ignored, but that is not the skill that was written.
    complaints = dict(re.findall(r"YAML frontmatter in (/.*?/SKILL\.md) (failed to parse.*)", reply.log))
    loaded = tuple(skill for skill in skills if skill.path not in complaints)
    return Answer(
        loaded,
        complaints,
        total=int(total[-1]) - (len(skills) - len(loaded)) if total else None,
        version=start.get("claude_code_version"),
    )


def switches(folders: Folders) -> Iterable[Switch]:
    file = f"{folders.home}/settings.json"
    overrides = table(read_settings(file), "skillOverrides")
    if any(state not in ("on", "off", "name-only", "user-invocable-only") for state in overrides.values()):
        return ()  # Claude then ignores them all
    return [Switch(name, state, file, "skillOverrides") for name, state in overrides.items() if state != "on"]


def calls(record: dict[str, Any]) -> Iterator[Call]:
    """Yield the skills that the model or the user calls. Records of other types only repeat these calls."""
    if record["type"] == "assistant":
        for part in record["message"]["content"]:
            if part.get("name") == "Skill":
                yield Call(part["input"]["skill"], part.get("id"))
            find = files_read_by if part.get("name") == "Read" else skills_loaded_by
            yield from (Call(name, part.get("id")) for name in find(part.get("input")))
    elif record["type"] == "user":
        for text in texts_of(record["message"]["content"]):
            if text.lstrip().startswith("<command-") and (
                command := re.search("<command-name>/(.*?)</", text)
            ):
                yield Call(command[1], record.get("uuid"))


def _state(folders: Folders) -> dict[str, Any]:
    """Read .claude.json, which is in Claude's own folder if that was moved, and else in the home."""
    is_moved = folders.home != f"{home()}/.claude"
    return read_settings(f"{folders.home if is_moved else home()}/.claude.json")


def totals(folders: Folders) -> Totals | None:
    """Claude deletes its records after a month, but its totals go back to its first start on this machine."""
    state = _state(folders)
    if not (rows := table(state, "skillUsage")):
        return None

    def numbers(key: str) -> dict[str, int]:
        return {name: number for name, row in rows.items() if type(number := value_at(row, key)) is int}

    times = {name: at / 1000 for name, at in numbers("lastUsedAt").items() if 0 < at < _LATEST_MILLISECONDS}
    return Totals(numbers("usageCount"), times, parse_time(str(state.get("firstStartTime"))))


def plugins(folders: Folders) -> Iterator[Plugin]:
    installed, marketplaces, settings = (
        read_settings(f"{folders.home}/{each}") for each in CLAUDE_FORMAT.records
    )
    installed, cached = table(installed, "plugins"), cached_plugins(folders.home)
    entries_in = functools.cache(_marketplace_entries)
    for name in sorted({*installed, *cached}):
        rows = installed[name] if isinstance(installed.get(name), list) else []
        row = min((each for each in rows if isinstance(each, dict)), key=_scope_is_narrow, default={})
        # A project's plugin is switched in that project's settings.
        is_on = None if _scope_is_narrow(row) else table(settings, "enabledPlugins").get(name) is True
        plugin = Plugin(name, name in installed, is_on, name in cached, scope=str(row.get("scope") or "user"))
        yield _located(plugin, row, marketplaces.get(name.partition("@")[2]), entries_in) if row else plugin


def _scope_is_narrow(row: dict[str, Any]) -> bool:
    return (row.get("scope") or "user") != "user"


def _marketplace_entries(folder: str) -> dict[str, Any]:
    is_readable = folder and "\0" not in folder and not RemoteMounts().hung_on_way_to(folder)
    rows = items(read_settings(f"{folder}/{MARKETPLACE}"), "plugins") if is_readable else ()
    return {str(value_at(row, "name")): row for row in rows}


def _located(
    plugin: Plugin, row: dict[str, Any], marketplace: object, entries_in: Callable[[str], dict[str, Any]]
) -> Plugin:
    """Add where Claude loads the plugin from. That is its cache, unless the marketplace is a local folder."""
    folder = str(value_at(marketplace, "installLocation") or "")
    is_local = value_at(marketplace, "source.source") == "directory"
    noted = table(row, "entryDeclarations")  # the marketplace's entry at the time of the install
    entry = entries_in(folder).get(plugin.name) if is_local or not noted else None
    source = value_at(entry, "source") or noted.get("relativeSource")
    plugin = plugin._replace(entry=market_entry(entry or noted, source))
    if is_local and isinstance(source, str) and source.startswith("."):
        return plugin._replace(
            path=os.path.normpath(f"{folder}/{source}"), watched=(f"{folder}/{MARKETPLACE}",)
        )
    return plugin._replace(path=str(row.get("installPath") or "") or None)


_VARIABLES = (
    *("ANTHROPIC_MODEL", "SLASH_COMMAND_TOOL_CHAR_BUDGET", "CLAUDE_CODE_DISABLE_BUNDLED_SKILLS"),
    *("ANTHROPIC_DEFAULT_OPUS_MODEL", "ANTHROPIC_DEFAULT_SONNET_MODEL", "ANTHROPIC_DEFAULT_HAIKU_MODEL"),
    *("CLAUDE_CODE_DISABLE_1M_CONTEXT", "CLAUDE_CODE_MAX_CONTEXT_TOKENS"),
)
_SETTINGS = (
    *("model", "skillOverrides.*", "disableBundledSkills"),
    *("skillListingBudgetFraction", "skillListingMaxDescChars"),
    *(f"env.{name}" for name in _VARIABLES),
)
_USAGE = ("skillUsage.*.usageCount", "skillUsage.*.lastUsedAt")  # a skill that is used keeps its description
_HEADING = "The following skills are available"
# `- link: description`. The skill's name follows in brackets if it differs, and the description may be gone.
_ENTRY = r"(?m)^- (?P<link>.+?)(?P<brackets> \(.*?\))?(?P<colon>: |$)"
# The models up to 4.6, also in a provider's spelling such as `us.anthropic.claude-sonnet-4-5-20250929-v1:0`.
_OLDER_MODEL = r"claude-(?:3|[a-z]+-4(?![-.](?:[7-9]|\d\d)\b))"
_LARGE_WINDOW = "[1m]"  # follows a model's name


def _variable(name: str) -> tuple[str, str]:
    """Return the keys of a variable. Its value in the settings comes before that in the environment."""
    return f"env.{name}", name


def _is_on(choices: Choices, name: str) -> bool:
    keys = _variable(name)
    return choices.text(*keys).lower() in ("true", "yes", "on") or choices.number(*keys) == 1


def _model(choices: Choices) -> str:
    """Return the chosen model, or the model that the user has put behind that alias."""
    chosen = choices.text(*_variable("ANTHROPIC_MODEL"), "model") or "opus"
    alias = chosen.removesuffix(_LARGE_WINDOW)
    behind_alias = choices.text(*_variable(f"ANTHROPIC_DEFAULT_{alias.upper()}_MODEL"))
    return chosen.replace(alias, behind_alias or alias)


def _window(choices: Choices) -> float:
    """Return the size of the model's window in characters."""
    model = _model(choices)
    is_older = re.search(_OLDER_MODEL, model) is not None
    is_large = model.endswith(_LARGE_WINDOW) or not is_older
    tokens = 1e6 if is_large and not _is_on(choices, "CLAUDE_CODE_DISABLE_1M_CONTEXT") else 200_000
    if not re.search("claude|opus|sonnet|haiku", model):  # Claude does not know its window
        tokens = choices.number(*_variable("CLAUDE_CODE_MAX_CONTEXT_TOKENS")) or tokens
    return tokens * (4 if is_older else 3)


def _characters(choices: Choices) -> int:
    """Return the budget, which is a share of the model's window."""
    chosen = choices.number(*_variable("SLASH_COMMAND_TOOL_CHAR_BUDGET"))
    return int(chosen or _window(choices) * (choices.number("skillListingBudgetFraction") or 0.01))


def _own(choices: Choices) -> int:
    has_none = choices.value("disableBundledSkills") or _is_on(choices, "CLAUDE_CODE_DISABLE_BUNDLED_SKILLS")
    return 300 if has_none else 6_500


def _columns(text: str) -> int:
    """Return the width of the text in a terminal, where a Chinese character takes two columns."""
    import unicodedata

    wide = 0 if text.isascii() else sum(unicodedata.east_asian_width(each) in ("W", "F") for each in text)
    return len(text) + wide


def start(setting: Setting) -> Start:
    variables = {**_QUIET, "ANTHROPIC_BASE_URL": setting.url, "ANTHROPIC_API_KEY": "none"}
    guards = () if setting.runs_hooks else _GUARDS
    return Start(("-p", setting.prompt, "--no-session-persistence", *guards), variables)


def read_list(text: str) -> SkillList | None:
    if _HEADING not in text:
        return None
    listed = text[text.index(_HEADING) :].partition("</system-reminder>")[0]
    entries: list[ListEntry] = []
    for line in re.finditer(_ENTRY, listed):
        description = listed[line.end() :] if line["colon"] else ""
        entries.append(ListEntry(line["link"], description))
        if line["brackets"]:  # they may also be a part of the link's name
            entries.append(ListEntry(line["link"] + line["brackets"], description))
    return SkillList(tuple(entries), listed)


_RECIPE = Recipe(
    start=start,
    read=read_list,
    settings={"settings.json": _SETTINGS},
    variables=_VARIABLES,
    usage={"../.claude.json": _USAGE, ".claude.json": _USAGE},  # the second is the one with CLAUDE_CONFIG_DIR
    leaves_out=(Trait.NO_MODEL, Trait.INERT, Trait.CONDITIONAL),
    budget=Budget(
        characters=_characters,
        own=_own,
        entry="- {name}: {description}\n",
        escapes="<>",
        adds_field="when_to_use",
        length=_columns,
        most_description=lambda choices: int(choices.number("skillListingMaxDescChars") or 1536),
        past_it="it sends some skills as bare names",
        kept_past_it="name",
        setting="raise skillListingBudgetFraction from 0.01 in its settings.json",
    ),
)


def _hook_additions(command: str) -> list[Addition]:
    permission = Addition("settings.json", ("permissions", "allow"), f"Bash({LOAD} *)")
    return [command_hook("settings.json", "UserPromptSubmit", command), permission]


AGENT = Agent(
    name="claude",
    title="Claude Code",
    folders=folders,
    variables=("CLAUDE_CONFIG_DIR",),
    reserved=("synced",),
    never_loads=(".trash",),
    default=True,
    known_by_link=True,
    project=".claude/skills",
    quirks=Quirks(
        refuses=(Trait.DROPPED_FIELDS, Trait.IN_CATEGORY),
        unlisted=(Trait.CONDITIONAL, Trait.INERT),
    ),
    probe=Probe(
        "claude",
        ask,
        read,
        lists_project_skills=True,
        no_skills_with=("CLAUDE_CODE_SIMPLE", "CLAUDE_CODE_SAFE_MODE"),
    ),
    recipe=_RECIPE,
    switches=switches,
    records=Records(
        ("projects/**/*.jsonl",), (b'"Skill"', b"<command-name>", b"/SKILL.md", LOAD.encode()), calls
    ),
    plugins=plugins,
    plugin_format=CLAUDE_FORMAT,
    totals=totals,
    servers=lambda folders: table(_state(folders), "mcpServers"),
    hook=PromptHook(
        _hook_additions,
        ("settings.json", "disableAllHooks", True),
        project_switches=dict.fromkeys(
            (".claude/settings.json", ".claude/settings.local.json"), "skillOverrides"
        ),
        sign="CLAUDECODE",
    ),
)
