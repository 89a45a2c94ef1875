"""How to measure what Claude Code's model gets."""

import re

from skilld.agents.context.choices import Carried, Choices
from skilld.agents.context.recipe import Budget, ListEntry, Recipe, Setting, SkillList, Start
from skilld.agents.known.claude import GUARDS, QUIET
from skilld.agents.quirks import Trait

_BUDGET_VARIABLE = "SLASH_COMMAND_TOOL_CHAR_BUDGET"
_VARIABLES = ("ANTHROPIC_MODEL", _BUDGET_VARIABLE, "CLAUDE_CODE_DISABLE_BUNDLED_SKILLS")
_SETTINGS = (
    *("model", "skillOverrides.*", "disableBundledSkills"),
    *("skillListingBudgetFraction", "skillListingMaxDescChars"),
    *(f"env.{name}" for name in _VARIABLES),
)
_USAGE = ("skillUsage.*.usageCount", "skillUsage.*.lastUsedAt")  # a skill that is used keeps its description
_HEADING = "The following skills are available"
_MOST_DESCRIPTION = 1536


def start(setting: Setting) -> Start:
    variables = {**QUIET, "ANTHROPIC_BASE_URL": setting.url, "ANTHROPIC_API_KEY": "none"}
    return Start(("-p", setting.prompt, "--no-session-persistence", *GUARDS), variables)


def read(text: str) -> SkillList | None:
    if _HEADING not in text:
        return None
    listed = text[text.index(_HEADING) :].partition("</system-reminder>")[0]
    lines = re.finditer(r"^- (.+?)(: |$)", listed, re.MULTILINE)
    entries = (ListEntry(line[1], listed[line.end() :] if line[2] else "") for line in lines)
    return SkillList(tuple(entries), listed)


def _characters(choices: Choices) -> int:
    """Return the budget, which is a share of the model's window."""
    if chosen := choices.number(f"env.{_BUDGET_VARIABLE}", _BUDGET_VARIABLE):
        return int(chosen)
    model = choices.text("env.ANTHROPIC_MODEL", "ANTHROPIC_MODEL", "model")
    window = 3_000_000  # in characters
    if re.search(r"-[34](?:-[015])?(?:-\d{8})?(?:\[1m\])?$", model):  # the older models
        window = 4_000_000 if model.endswith("[1m]") else 800_000
    return int(window * (choices.number("skillListingBudgetFraction") or 0.01))


def _entry(name: str, description: str, _: str) -> str:
    escaped = description[:_MOST_DESCRIPTION].replace("<", "&lt;").replace(">", "&gt;")
    return f"- {name}: {escaped}\n"


RECIPE = Recipe(
    carried=Carried(
        files={"settings.json": _SETTINGS},
        variables=_VARIABLES,
        usage_files={"../.claude.json": _USAGE, ".claude.json": _USAGE},  # the second with CLAUDE_CONFIG_DIR
    ),
    start=start,
    read=read,
    leaves_out=(Trait.NO_MODEL, Trait.INERT, Trait.CONDITIONAL),
    most_description=_MOST_DESCRIPTION,
    budget=Budget(
        characters=_characters,
        own=6_500,
        entry=_entry,
        past_it="it sends some skills as bare names",
        setting="raise skillListingBudgetFraction from 0.01 in its settings.json",
    ),
)
