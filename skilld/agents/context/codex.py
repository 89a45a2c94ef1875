"""How to measure what Codex's model gets."""

import os
import re

from skilld.agents.context.choices import Carried, Choices
from skilld.agents.context.recipe import Budget, ListEntry, Recipe, Setting, SkillList, Start

_SETTINGS = (
    *("model", "model_context_window", "features.omit_skill_descriptions"),
    *("skills.max_context_tokens", "skills.include_instructions", "skills.bundled.enabled"),
    *("skills.config.*.name", "skills.config.*.path", "skills.config.*.enabled"),
)
_MOST_DESCRIPTION = 1024


def start(setting: Setting) -> Start:
    config = {
        "model_provider": "stand-in",
        "model_providers": {"stand-in": {"name": "stand-in", "base_url": f"{setting.url}/v1"}},
        "analytics": {"enabled": False},
    }
    arguments = ("exec", "--skip-git-repo-check", "--ephemeral", "--disable", "plugins", setting.prompt)
    return Start(arguments, files={"config.toml": config})


def read(text: str) -> SkillList | None:
    if "<skills_instructions>" not in text:
        return None
    listed = text.partition("<skills_instructions>")[2].partition("</skills_instructions>")[0]
    lines = list(re.finditer(r"^- (.+?): (.*)\(file: .*\)$", listed, re.MULTILINE))
    # A skill below a plugin's manifest is listed as `plugin:name`.
    entries = tuple(ListEntry(line[1].rpartition(":")[2], line[2].strip()) for line in lines)
    return SkillList(entries, listed)


def _characters(choices: Choices) -> int:
    """Return the budget, which is 2% of the model's window, at four characters for a token."""
    window = choices.number("model_context_window") or 272_000
    return int(4 * (choices.number("skills.max_context_tokens") or window * 0.02))


def _entry(name: str, description: str, path: str) -> str:
    return f"- {name}: {description[:_MOST_DESCRIPTION]}(file: r0/{os.path.basename(path)}/SKILL.md)\n"


RECIPE = Recipe(
    carried=Carried({"config.toml": _SETTINGS}),
    start=start,
    read=read,
    most_description=_MOST_DESCRIPTION,
    names_only="It sends no descriptions unless you set features.omit_skill_descriptions = false.",
    budget=Budget(
        characters=_characters,
        own=600,
        entry=_entry,
        past_it="it shortens any descriptions, and then leaves out the end of the alphabet",
        sends_descriptions=lambda choices: choices.value("features.omit_skill_descriptions") is False,
        setting="raise max_context_tokens under [skills] in its config.toml",
    ),
)
