"""How to measure what Gemini CLI's model gets."""

from skilld.agents.context.choices import Carried
from skilld.agents.context.recipe import Recipe, Setting, Start
from skilld.agents.context.xml_list import read_xml_list


def start(setting: Setting) -> Start:
    variables = {
        "GOOGLE_GEMINI_BASE_URL": setting.url,
        "GEMINI_API_KEY": "none",
        "GEMINI_CLI_NO_RELAUNCH": "true",
        "GEMINI_CLI_TRUST_WORKSPACE": "true",
    }
    settings = {
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "privacy": {"usageStatisticsEnabled": False},
    }
    return Start(("-p", setting.prompt), variables, {"settings.json": settings})


RECIPE = Recipe(
    carried=Carried(
        {"settings.json": ("model.name", "skills.enabled", "skills.disabled")}, ("GEMINI_MODEL",)
    ),
    start=start,
    read=read_xml_list,
)
