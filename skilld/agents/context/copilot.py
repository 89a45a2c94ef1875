"""How to measure what Copilot CLI's model gets."""

import html
import re

from skilld.agents.context.choices import Carried
from skilld.agents.context.recipe import ANY_MODEL, Budget, ListEntry, Recipe, Setting, SkillList, Start
from skilld.agents.context.xml_list import read_xml_list
from skilld.agents.quirks import Trait

_MORE_NAMES = re.compile(
    r"Additional skills available \(invoke by name\): (.*?)(?:\.\.\. and \d+ more.*)?$", re.M
)


def start(setting: Setting) -> Start:
    variables = {
        "COPILOT_PROVIDER_BASE_URL": f"{setting.url}/v1",
        "COPILOT_MODEL": setting.choices.text("COPILOT_MODEL", "model") or ANY_MODEL,
        "COPILOT_OFFLINE": "true",
        "COPILOT_AUTO_UPDATE": "false",
        "COPILOT_PKG_CACHE_HOME": setting.cache,
    }
    return Start(("-p", setting.prompt), variables)


def read(text: str) -> SkillList | None:
    """Return the skills that have an entry, and those that are only named after the entries."""
    listed = read_xml_list(text)
    if listed is None or not (more := _MORE_NAMES.search(text)):
        return listed
    names = (ListEntry(name.strip()) for name in more[1].split(","))
    return SkillList((*listed.entries, *names), listed.text)


def _entry(name: str, description: str, _: str) -> str:
    return (
        f"<skill>\n  <name>{name}</name>\n  <description>{html.escape(description)}</description>\n"
        "  <location>user</location>\n</skill>\n"
    )


RECIPE = Recipe(
    carried=Carried({"settings.json": ("model", "disabledSkills")}, ("COPILOT_MODEL", "SKILL_CHAR_BUDGET")),
    start=start,
    read=read,
    leaves_out=(Trait.NO_MODEL, Trait.INERT),
    budget=Budget(
        characters=lambda choices: int(choices.number("SKILL_CHAR_BUDGET") or 15_000),
        own=lambda _: 800,
        entry=_entry,
        past_it="it sends bare names, and after a few hundred of those it leaves skills out",
        setting="raise the variable SKILL_CHAR_BUDGET from 15000",
    ),
)
