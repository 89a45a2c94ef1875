"""Samples and readers, as in parsers.py, for the agents' settings and for the lists that their models get."""

import json
from contextlib import suppress
from functools import partial

import tomli_w

from skilld.agents import registry
from skilld.agents.model import Folders, SwitchList
from skilld.agents.probes import Setting
from skilld.base.text import decode

_PERMISSION = {"model": "a/b", "permission": {"skill": {"pdf": "deny", "*": "allow"}}}
_DISABLED = {"model": {"name": "a"}, "skills": {"enabled": True, "disabled": ["pdf"]}}
# Each agent's file, by its path from the agent's own folder. Each has a `Switch`.
SETTINGS = {
    ("claude", "settings.json"): {
        "model": "claude-sonnet-4-5",
        "skillOverrides": {"pdf": "off"},
        "skillListingBudgetFraction": 0.02,
        "env": {"SLASH_COMMAND_TOOL_CHAR_BUDGET": "9000"},
        "enabledPlugins": {"a@b": True},
    },
    ("claude", "plugins/installed_plugins.json"): {
        "plugins": {"a@b": [{"installPath": "/a", "scope": "user"}]}
    },
    ("codex", "config.toml"): {
        "model_context_window": 100_000,
        "features": {"omit_skill_descriptions": False},
        "skills": {"max_context_tokens": 900, "config": [{"path": "~/pdf/SKILL.md", "enabled": False}]},
        "plugins": {"a@b": {"enabled": True}},
    },
    ("copilot", "settings.json"): {"model": "a", "disabledSkills": ["pdf"], "enabledPlugins": {"a": True}},
    ("droid", "settings.json"): {"disabledSkills": ["pdf"]},
    ("gemini", "settings.json"): _DISABLED,
    ("kilo", "kilo.json"): _PERMISSION,
    ("openclaw", "openclaw.json"): {
        "agents": {"defaults": {"model": {"primary": "a/b"}, "skills": ["pdf"]}},
        "skills": {"limits": {"maxSkillsPromptChars": 9000}, "entries": {"pdf": {"enabled": False}}},
        "plugins": {"entries": {"a": {"enabled": True}}},
    },
    ("opencode", "opencode.jsonc"): _PERMISSION,
    ("pi", "settings.json"): {"defaultModel": "a", "skills": ["-skills/pdf/SKILL.md", "!d*"]},
    ("qwen", "settings.json"): _DISABLED,
    ("vibe", "config.toml"): {"enabled_skills": ["docx"], "disabled_skills": ["pdf"]},
}
_ENTRY = "<skill>\n<name>{}</name>\n<description>{}</description>\n<location>/a</location>\n</skill>\n"
_ENTRIES = _ENTRY.format("pdf", "Reads &lt;a&gt; PDF.") + _ENTRY.format("docx", "")
_XML = f"<available_skills>\n{_ENTRIES}</available_skills>\n"
# The other agents share OpenClaw's reader.
LISTS = {
    "claude": "The following skills are available:\n\n- pdf: Reads a PDF.\n- docx\n</system-reminder>",
    "codex": "<skills_instructions>\n- a:pdf: Reads. (file: a)\n- docx: (file: b)\n</skills_instructions>",
    "copilot": f"{_XML}Additional skills available (invoke by name): a, b... and 3 more\n",
    "openclaw": _XML,
}


def readers(home):
    result = {}
    for (agent, file), content in SETTINGS.items():
        sample = json.dumps(content).encode()
        home.skill(f"agents/{agent}/skills/docx")
        switches = _read_settings(home, agent, file, sample)
        assert switches, f"the sample of {agent} switches nothing off"
        result[f"{file} of {agent}"] = (sample, partial(_read_settings, home, agent, file))
    for agent, text in LISTS.items():
        assert {"pdf", "docx"} <= {entry.name for entry in registry()[agent].recipe.read(text).entries}
        result[f"list of {agent}"] = (text.encode(), partial(_read_list, agent))
    return result


def _read_settings(home, name, file, data):
    """Use the settings in each way that skilld does, and return the switches. They are only ever read."""
    if file.endswith(".toml"):
        with suppress(ValueError, TypeError, AttributeError, RecursionError):  # otherwise it is not TOML
            data = tomli_w.dumps(json.loads(data)).encode()
    path = home.write(f"agents/{name}/{file}", data)
    agent, folders = registry()[name], Folders.at(str(home / f"agents/{name}"))
    SwitchList(agent, folders).deciding(["docx"], "/docx")
    list(agent.plugins(folders))
    if recipe := registry()[name].recipe:
        choices = recipe.choices(folders.home, with_usage=True)
        start = recipe.start(
            Setting("", "", str(home / "cache"), "http://stand-in.invalid", "Hello.", choices)
        )
        assert not any("\0" in word for word in (*start.arguments, *start.variables.values()))
        recipe.withheld_by(choices)
        assert not recipe.budget or recipe.budget.characters(choices) >= 0
    assert path.read_bytes() == data
    return list(agent.switches(folders))


def _read_list(agent, data):
    text = decode(data)
    listed = registry()[agent].recipe.read(text)
    assert listed is None or listed.text in text
