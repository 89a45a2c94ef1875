"""How to measure what Qwen Code's model gets."""

import html

from skilld.agents.context.choices import Carried
from skilld.agents.context.recipe import ANY_MODEL, Budget, Recipe, Setting, Start
from skilld.agents.context.xml_list import read_xml_list
from skilld.agents.quirks import Trait

_SETTINGS = ("model.name", "skills.disabled", "skills.defaultDisabled", "skills.enabled")


def start(setting: Setting) -> Start:
    variables = {
        "OPENAI_BASE_URL": f"{setting.url}/v1",
        "OPENAI_API_KEY": "none",
        "OPENAI_MODEL": setting.choices.text("model.name") or ANY_MODEL,
    }
    settings = {"privacy": {"usageStatisticsEnabled": False}, "general": {"enableAutoUpdate": False}}
    arguments = ("--auth-type", "openai", "--chat-recording=false", "-p", setting.prompt)
    return Start(arguments, variables, {"settings.json": settings})


def _entry(name: str, description: str, _: str) -> str:
    return (
        f"<skill>\n<name>\n{name}\n</name>\n"
        f"<description>\n{html.escape(description)} (user)\n</description>\n"
        "<location>\nuser\n</location>\n</skill>\n"
    )


RECIPE = Recipe(
    carried=Carried({"settings.json": _SETTINGS}),
    start=start,
    read=read_xml_list,
    leaves_out=(Trait.NO_MODEL, Trait.INERT, Trait.CONDITIONAL),
    budget=Budget(
        characters=lambda _: 8_000,
        own=lambda _: 5_900,
        entry=_entry,
        past_it="it sends only the first line of each description",
        is_at_risk=lambda description: "\n" in description.strip(),
        to_do="Put each description on one line",
    ),
)
