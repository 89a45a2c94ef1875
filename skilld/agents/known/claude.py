"""Describes Claude Code: its folders, how to probe it, and what it records."""

import os
import re
from collections.abc import Iterable, Iterator
from typing import Any

from skilld.agents.model import Agent, Environment, Folders
from skilld.agents.probing import Answer, Loaded, Probe, ProbeFolders, Question, Reply, json_lines
from skilld.agents.quirks import Quirks, Trait
from skilld.agents.records import Call, Plugin, Records, texts_of
from skilld.agents.settings import Switch, cached_plugins, read_settings, table

# Without these flags, a skill folder that is also a plugin gets its hooks and MCP servers started.
# A project's settings can name a program that prints a key, which must not be run either.
GUARDS = ("--strict-mcp-config", "--settings", '{"disableAllHooks":true,"apiKeyHelper":""}')
QUIET = {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1", "DISABLE_AUTOUPDATER": "1"}


def folders(env: Environment) -> Folders:
    return Folders.at(env.moved("CLAUDE_CONFIG_DIR") or env.path(".claude"))


def ask(paths: ProbeFolders) -> Question:
    """Return the question that asks for Claude's commands (request 1) and its context (request 2)."""
    streams = ("--input-format", "stream-json", "--output-format", "stream-json", "--verbose")
    return Question(
        ("-p", *streams, "--no-session-persistence", *GUARDS, "--debug-file", paths.log),
        QUIET,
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
    elif record["type"] == "user":
        for text in texts_of(record["message"]["content"]):
            if text.lstrip().startswith("<command-") and (
                command := re.search("<command-name>/(.*?)</", text)
            ):
                yield Call(command[1], record.get("uuid"))


def plugins(folders: Folders) -> Iterator[Plugin]:
    installed = table(read_settings(f"{folders.home}/plugins/installed_plugins.json"), "plugins")
    enabled = table(read_settings(f"{folders.home}/settings.json"), "enabledPlugins")
    cached = cached_plugins(folders.home)
    for name in sorted({*installed, *cached}):
        rows = installed.get(name)
        row = rows[0] if isinstance(rows, list) and rows and isinstance(rows[0], dict) else {}
        path, scope = str(row.get("installPath") or ""), str(row.get("scope") or "user")
        # A project's plugin is switched in that project's settings.
        is_on = enabled.get(name) is True if scope == "user" else None
        yield Plugin(
            id=name,
            installed=name in installed,
            enabled=is_on,
            cached=name in cached,
            path=path or None,
            scope=scope,
        )


AGENT = Agent(
    name="claude",
    title="Claude Code",
    folders=folders,
    variables=("CLAUDE_CONFIG_DIR",),
    reserved=("synced",),
    default=True,
    known_by_link=True,
    project=".claude/skills",
    quirks=Quirks(
        refuses=(Trait.DROPPED_FIELDS, Trait.IN_CATEGORY),
        unlisted=(
            Trait.CONDITIONAL,
            Trait.INERT,
        ),
    ),
    probe=Probe("claude", ask, read),
    switches=switches,
    records=Records(("projects/**/*.jsonl",), (b'"Skill"', b"<command-name>"), calls),
    plugins=plugins,
    servers=(".claude.json", "mcpServers"),
)
