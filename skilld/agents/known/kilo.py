"""Describes Kilo Code, which is derived from OpenCode 1: its folders, its probe and its records."""

from skilld.agents.known import opencode
from skilld.agents.model import (
    Agent,
    Database,
    Environment,
    Folders,
)
from skilld.agents.probes import Probe, Setting, Start


def folders(env: Environment) -> Folders:
    home, added = env.xdg_config("kilo"), env.moved("KILO_CONFIG_DIR")
    own = (f"{folder}/skills" for folder in (env.path(".kilocode"), home, added) if folder)
    return Folders(
        home=home,
        private=env.path(".kilo/skills"),
        also=(*opencode.external_folders(env, "KILO"), *own),
        other_homes=(env.path(".kilo"), env.path(".kilocode")),
    )


def ask(_: Setting) -> Start:
    variables = {
        "KILO_DISABLE_AUTOUPDATE": "1",
        "KILO_DISABLE_DEFAULT_PLUGINS": "1",
        "KILO_DISABLE_MODELS_FETCH": "1",
        "KILO_TELEMETRY_LEVEL": "off",
        "npm_config_offline": "true",
    }
    return Start(("debug", "skill", "--pure"), variables, needs_private_network=True)


AGENT = Agent(
    name="kilo",
    title="Kilo Code",
    folders=folders,
    variables=opencode.variables("KILO"),
    quirks=opencode.AGENT.quirks,
    probe=Probe("kilo", ask, opencode.read, package="/@kilocode/"),
    switches=lambda folders: opencode.switches(Folders.at(folders.home), program="kilo"),
    records=Database("kilo/kilo.db", (opencode.TABLES_1,)),
)
