"""How to measure what pi's model gets."""

from skilld.agents.context.choices import Carried
from skilld.agents.context.recipe import ANY_MODEL, Recipe, Setting, Start
from skilld.agents.context.xml_list import read_xml_list
from skilld.agents.quirks import Trait


def providers(url: str, model: str) -> dict[str, object]:
    """Return the settings that name the stand-in model. OpenClaw has the same format."""
    provider = {
        "baseUrl": f"{url}/v1",
        "apiKey": "none",
        "api": "openai-completions",
        "models": [{"id": model, "name": model}],
    }
    return {"providers": {"stand-in": provider}}


def start(setting: Setting) -> Start:
    model = setting.choices.text("defaultModel") or ANY_MODEL
    arguments = ("--no-session", "--no-extensions", "--model", f"stand-in/{model}", "-p", setting.prompt)
    return Start(arguments, {"PI_OFFLINE": "1"}, {"models.json": providers(setting.url, model)})


RECIPE = Recipe(
    carried=Carried({"settings.json": ("defaultModel", "skills")}),
    start=start,
    read=read_xml_list,
    leaves_out=(Trait.NO_MODEL, Trait.INERT),
)
