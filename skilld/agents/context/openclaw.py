"""How to measure what OpenClaw's model gets."""

import os
import re

from skilld.agents.context.choices import Carried, Choices
from skilld.agents.context.pi import providers
from skilld.agents.context.recipe import ANY_MODEL, Budget, Recipe, Setting, Start
from skilld.agents.context.xml_list import read_xml_list, xml_entry
from skilld.agents.quirks import Trait
from skilld.system.paths import tilde

_MODEL = ("agents.defaults.model.primary", "agents.defaults.model")
_SETTINGS = (
    *_MODEL,
    "agents.defaults.skills",
    "skills.limits.*",
    "skills.allowBundled",
    "skills.entries.*.enabled",
)

_DEFAULT_WINDOW = 200_000  # in tokens; the stand-in model gets this
_REQUIREMENTS = re.compile(r"""\b(?:requires|os)["']?\s*:""")  # below `metadata` in the frontmatter


def start(setting: Setting) -> Start:
    model = setting.choices.text(*_MODEL).rpartition("/")[2] or ANY_MODEL
    config = {
        "models": providers(setting.url, model),
        "agents": {"defaults": {"model": {"primary": f"stand-in/{model}"}}},
    }
    arguments = ("agent", "--local", "--session-id", "skills", "--message", setting.prompt)
    return Start(arguments, files={"openclaw.json": config})


def _characters(choices: Choices) -> int:
    """Return the budget. Whatever is set, it has no more than a character for five tokens of the window."""
    return min(int(choices.number("skills.limits.maxSkillsPromptChars") or 18_000), _DEFAULT_WINDOW // 5)


RECIPE = Recipe(
    carried=Carried({"openclaw.json": _SETTINGS}),
    start=start,
    read=read_xml_list,
    leaves_out=(Trait.NO_MODEL, Trait.INERT),
    has_requirements=lambda text: bool(_REQUIREMENTS.search(text.partition("\n---")[0])),
    budget=Budget(
        characters=_characters,
        own=lambda _: 7_000,
        entry=lambda name, description, path: xml_entry(
            name, description, f"{tilde(os.path.realpath(path))}/SKILL.md"
        ),
        past_it="it shortens every description, then sends none, and then leaves skills out",
        setting="raise maxSkillsPromptChars and maxSkillsInPrompt under skills.limits in its openclaw.json",
    ),
)
