"""How to measure what OpenCode's model gets."""

from skilld.agents.context.choices import Carried
from skilld.agents.context.recipe import ANY_MODEL, Recipe, Setting, Start
from skilld.agents.context.xml_list import read_xml_list

_SETTINGS = ("model", "permission.skill", "permission.skill.*")


def start(setting: Setting) -> Start:
    model = setting.choices.text("model").partition("/")[2] or ANY_MODEL
    provider = {
        "npm": "@ai-sdk/openai-compatible",
        "options": {"baseURL": f"{setting.url}/v1", "apiKey": "none"},
        "models": {model: {}},
    }
    variables = {
        "OPENCODE_DISABLE_AUTOUPDATE": "1",
        "OPENCODE_DISABLE_MODELS_FETCH": "1",
        "npm_config_offline": "true",
    }
    is_version_1 = setting.version.startswith(("0.", "1."))
    mode = "--pure" if is_version_1 else "--standalone"
    return Start(
        arguments=("run", mode, "--title", "skills", "--model", f"stand-in/{model}", setting.prompt),
        variables=variables,
        files={"opencode.json": {"provider": {"stand-in": provider}}},
        tries_other_addresses=not is_version_1,  # it looks for model servers on this machine
    )


RECIPE = Recipe(
    carried=Carried({"opencode.json": _SETTINGS, "opencode.jsonc": _SETTINGS}),
    start=start,
    read=read_xml_list,
)
