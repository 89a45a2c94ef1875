"""Describes OpenClaw: its folders, how to probe it, and its settings."""

import json
import os
import re
from collections.abc import Iterator
from typing import Any

from skilld.agents.context import ALL_OF_XML, ANY_MODEL, Budget, Recipe, read_xml_list
from skilld.agents.known.pi import providers
from skilld.agents.model import (
    Agent,
    Environment,
    Folders,
)
from skilld.agents.plugins import Plugin
from skilld.agents.probes import Answer, Loaded, Probe, Reply, Setting, Start
from skilld.agents.quirks import Quirks, Trait
from skilld.agents.settings import Choices, Switch, items, read_settings, table, value_at


def folders(env: Environment) -> Folders:
    """Return its folders. OPENCLAW_HOME does not move `~/.agents`, and a profile moves only the workspace."""
    usual = f"{env.moved('OPENCLAW_HOME') or env.home}/.openclaw"
    state, config = env.moved("OPENCLAW_STATE_DIR"), env.moved("OPENCLAW_CONFIG_PATH")
    home = os.path.dirname(config) if config else state or usual
    profile = env.variables.get("OPENCLAW_PROFILE", "")
    of_profile = f"{usual}-{profile}" if re.fullmatch(r"(?i)(?!default$)[\w-]+", profile) else usual
    workspace = env.moved("OPENCLAW_WORKSPACE_DIR") or f"{state or of_profile}/workspace"
    common = (env.common,) if state in (None, usual) else ()
    return Folders(
        home, f"{state or home}/skills", (*common, f"{workspace}/skills", f"{workspace}/.agents/skills")
    )


_ALLOWLIST = "agents.defaults.skills"


def ask(_: Setting) -> Start:
    return Start(("skills", "list", "--json"))


def _doubt(skill: dict[str, Any]) -> str:
    """Return why OpenClaw may not offer a loaded skill, or an empty string if it does offer it.

    A probe has none of the user's keys or settings, so what it lacks may be there in real use.
    """
    if skill.get("eligible") is not False:
        return ""
    needs = ", ".join(str(need) for kind in table(skill, "missing") for need in items(skill["missing"], kind))
    return f"it is offered only with {needs or 'something that the probe lacks'}"


def read(reply: Reply) -> Answer:
    listing = json.loads(reply.stdout)
    workspace = listing.get("workspaceDir", "/workspace")
    # OpenClaw gives no paths, but says which of its folders a skill came from.
    folders = {
        "agents-skills-personal": "/.agents/skills",
        "agents-skills-project": f"{workspace}/.agents/skills",
        "openclaw-workspace": f"{workspace}/skills",
        "openclaw-managed": listing.get("managedSkillsDir"),
    }
    return Answer(
        tuple(
            Loaded(skill["name"], folder=folders[skill["source"]], doubt=_doubt(skill))
            for skill in listing["skills"]
            if skill["source"] in folders
        ),
        {
            match[2]: f"{match[1]}: {match[3]}"
            for match in re.finditer(
                r"\[skills\] (Skipping[^:\n]*):.*? (?:file|filePath|requested)=(.*?) \w+=(.*)", reply.stderr
            )
        },
    )


def switches(folders: Folders) -> Iterator[Switch]:
    file = f"{folders.home}/openclaw.json"
    settings = read_settings(file)
    if isinstance(value_at(settings, _ALLOWLIST), list):
        yield Switch("*", "off", file, _ALLOWLIST)
        for agent, entry in table(settings, "agents.entries").items():  # its own list replaces that one
            for name in _allowed_names(entry, "skills"):
                yield Switch(name, f"on for the agent {agent}", file, f"agents.entries.{agent}.skills")
        yield from (Switch(name, "on", file, _ALLOWLIST) for name in _allowed_names(settings, _ALLOWLIST))
    for name, entry in table(settings, "skills.entries").items():
        if isinstance(entry, dict) and entry.get("enabled") is False:
            yield Switch(name, "off", file, "skills.entries")


def _allowed_names(settings: object, key: str) -> list[str]:
    """Return the names in an allowlist. OpenClaw knows no patterns there, so one with `*` allows nothing."""
    return [name.strip() for name in items(settings, key) if isinstance(name, str) and "*" not in name]


def plugins(folders: Folders) -> Iterator[Plugin]:
    for name, entry in table(read_settings(f"{folders.home}/openclaw.json"), "plugins.entries").items():
        yield Plugin(
            name, installed=True, enabled=isinstance(entry, dict) and entry.get("enabled") is not False
        )


_MODEL = ("agents.defaults.model.primary", "agents.defaults.model")
_SETTINGS = (
    *_MODEL,
    "agents.defaults.skills",
    "skills.limits.*",
    "skills.allowBundled",
    "skills.entries.*.enabled",
)
_DEFAULT_WINDOW = 200_000  # in tokens; the stand-in model gets this
_REQUIREMENTS = r"""\b(?:requires|os)["']?\s*:"""  # below `metadata` in the frontmatter


def _characters(choices: Choices) -> int:
    """Return the budget. Whatever is set, it has no more than a character for five tokens of the window."""
    return min(int(choices.number("skills.limits.maxSkillsPromptChars") or 18_000), _DEFAULT_WINDOW // 5)


def start(setting: Setting) -> Start:
    model = setting.choices.text(*_MODEL).rpartition("/")[2] or ANY_MODEL
    config = {
        "models": providers(setting.url, model),
        "agents": {"defaults": {"model": {"primary": f"stand-in/{model}"}}},
    }
    arguments = ("agent", "--local", "--session-id", "skills", "--message", setting.prompt)
    return Start(arguments, files={"openclaw.json": config})


_RECIPE = Recipe(
    settings={"openclaw.json": _SETTINGS},
    start=start,
    read=read_xml_list,
    leaves_out=(Trait.NO_MODEL, Trait.INERT),
    has_requirements=lambda text: bool(re.search(_REQUIREMENTS, text.partition("\n---")[0])),
    budget=Budget(
        characters=_characters,
        own=lambda _: 7_000,
        entry="  <skill>\n    <name>{name}</name>\n    <description>{description}</description>\n"
        "    <location>{real}/SKILL.md</location>\n  </skill>\n",
        escapes=ALL_OF_XML,
        past_it="it shortens every description, then sends none, and then leaves skills out",
        setting="raise maxSkillsPromptChars and maxSkillsInPrompt under skills.limits in its openclaw.json",
    ),
)


AGENT = Agent(
    name="openclaw",
    title="OpenClaw",
    folders=folders,
    variables=(
        "OPENCLAW_HOME",
        "OPENCLAW_STATE_DIR",
        "OPENCLAW_CONFIG_PATH",
        "OPENCLAW_WORKSPACE_DIR",
        "OPENCLAW_PROFILE",
    ),
    quirks=Quirks(
        refuses=(
            Trait.SYMLINKED_FILE,
            Trait.HARD_LINKED_FILE,
            Trait.HUGE_FILE,
            Trait.UTF16,
            Trait.NO_FRONTMATTER,
            Trait.LOOSE_VALUE,
            Trait.REPEATED_KEY,
            Trait.UNINDENTED_LINE,
            Trait.BAD_YAML,
            Trait.NO_DESCRIPTION,
            Trait.IN_LINKED_FOLDER,
        ),
        most_skills=200,
    ),
    probe=Probe("openclaw", ask, read),
    recipe=_RECIPE,
    switches=switches,
    plugins=plugins,
    servers=lambda folders: table(read_settings(f"{folders.home}/openclaw.json"), "mcp.servers"),
)
