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
_MOST_TOKENS = 10_000  # a higher max_context_tokens counts as this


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


def _with_real_home(switch: object) -> object:
    """Return an entry of `[[skills.config]]` with its `~` expanded, which would mean the scratch home."""
    if isinstance(switch, dict) and str(switch.get("path")).startswith("~/"):
        return {**switch, "path": os.path.expanduser(switch["path"])}
    return switch


def read(text: str) -> SkillList | None:
    if "<skills_instructions>" not in text:
        return None
    listed = text.partition("<skills_instructions>")[2].partition("</skills_instructions>")[0]
    entries: list[ListEntry] = []
    for name, description in re.findall(r"^- (.+?): (.*)\(file: .*\)$", listed, re.MULTILINE):
        entries.append(ListEntry(name, description.strip()))
        if ":" in name:  # a skill below a plugin's manifest is listed as `plugin:name`
            entries.append(ListEntry(name.partition(":")[2], description.strip()))
    return SkillList(tuple(entries), listed)


def _characters(choices: Choices) -> int:
    """Return the budget, which is 2% of the model's window, at four bytes for a token."""
    if chosen := choices.number("skills.max_context_tokens"):
        return int(4 * min(chosen, _MOST_TOKENS))
    return int(4 * (choices.number("model_context_window") or 272_000) * 0.02)


def _entry(name: str, description: str, path: str) -> str:
    return f"- {name}: {description}(file: r0/{os.path.basename(path)}/SKILL.md)\n"


def _withheld_by(choices: Choices) -> str | None:
    return "skills.include_instructions" if choices.value("skills.include_instructions") is False else None


RECIPE = Recipe(
    carried=Carried({"config.toml": _SETTINGS}),
    start=start,
    read=read,
    withheld_by=_withheld_by,
    names_only="It sends no descriptions unless you set features.omit_skill_descriptions = false.",
    budget=Budget(
        characters=_characters,
        own=lambda _: 600,
        entry=_entry,
        length=lambda text: len(text.encode(errors="replace")),
        most_description=lambda _: 1024,
        past_it="it shortens any descriptions, and then leaves out the end of the alphabet",
        sends_descriptions=lambda choices: choices.value("features.omit_skill_descriptions") is False,
        setting=f"raise max_context_tokens under [skills] in its config.toml, up to {_MOST_TOKENS}",
    ),
)
