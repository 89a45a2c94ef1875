"""How to measure what Claude Code's model gets."""

import re
import unicodedata

from skilld.agents.context.choices import Carried, Choices
from skilld.agents.context.recipe import Budget, ListEntry, Recipe, Setting, SkillList, Start
from skilld.agents.known.claude import GUARDS, QUIET
from skilld.agents.quirks import Trait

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
_ENTRY = re.compile(r"^- (?P<link>.+?)(?P<brackets> \(.*?\))?(?P<colon>: |$)", re.MULTILINE)
# The models up to 4.6, also in a provider's spelling such as `us.anthropic.claude-sonnet-4-5-20250929-v1:0`.
_OLDER_MODEL = re.compile(r"claude-(?:3|[a-z]+-4(?![-.](?:[7-9]|\d\d)\b))")
_LARGE_WINDOW = "[1m]"  # follows a model's name


def start(setting: Setting) -> Start:
    variables = {**QUIET, "ANTHROPIC_BASE_URL": setting.url, "ANTHROPIC_API_KEY": "none"}
    return Start(("-p", setting.prompt, "--no-session-persistence", *GUARDS), variables)


def read(text: str) -> SkillList | None:
    if _HEADING not in text:
        return None
    listed = text[text.index(_HEADING) :].partition("</system-reminder>")[0]
    entries: list[ListEntry] = []
    for line in _ENTRY.finditer(listed):
        description = listed[line.end() :] if line["colon"] else ""
        entries.append(ListEntry(line["link"], description))
        if line["brackets"]:  # they may also be a part of the link's name
            entries.append(ListEntry(line["link"] + line["brackets"], description))
    return SkillList(tuple(entries), listed)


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
    is_older = _OLDER_MODEL.search(model) is not None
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


def _entry(name: str, description: str, _: str) -> str:
    escaped = description.replace("<", "&lt;").replace(">", "&gt;")
    return f"- {name}: {escaped}\n"


def _columns(text: str) -> int:
    """Return the width of the text in a terminal, where a Chinese character takes two columns."""
    wide = 0 if text.isascii() else sum(unicodedata.east_asian_width(each) in ("W", "F") for each in text)
    return len(text) + wide


RECIPE = Recipe(
    carried=Carried(
        files={"settings.json": _SETTINGS},
        variables=_VARIABLES,
        usage_files={"../.claude.json": _USAGE, ".claude.json": _USAGE},  # the second with CLAUDE_CONFIG_DIR
    ),
    start=start,
    read=read,
    leaves_out=(Trait.NO_MODEL, Trait.INERT, Trait.CONDITIONAL),
    budget=Budget(
        characters=_characters,
        own=_own,
        entry=_entry,
        length=_columns,
        most_description=lambda choices: int(choices.number("skillListingMaxDescChars") or 1536),
        past_it="it sends some skills as bare names",
        setting="raise skillListingBudgetFraction from 0.01 in its settings.json",
    ),
)
