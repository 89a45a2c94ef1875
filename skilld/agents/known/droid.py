"""Describes Factory Droid: its folders, and how to probe it."""

from collections.abc import Iterable

from skilld.agents.model import (
    Agent,
    Environment,
    Folders,
)
from skilld.agents.probes import Answer, Loaded, Probe, Reply, Setting, Start, json_lines
from skilld.agents.quirks import Quirks, Trait
from skilld.agents.settings import Switch, listed_as_off


def folders(env: Environment) -> Folders:
    env = env._replace(home=env.moved("FACTORY_HOME_OVERRIDE") or env.home)
    return Folders.at(env.path(".factory"), env.common, env.path(".agent/skills"))


def ask(setting: Setting) -> Start:
    request = {"jsonrpc": "2.0", "factoryApiVersion": "1.0.0", "type": "request"}
    session = {"machineId": "skilld", "cwd": setting.cwd}
    return Start(
        ("exec", "--input-format", "stream-jsonrpc", "--output-format", "stream-jsonrpc"),
        requests=(
            {**request, "id": "1", "method": "droid.initialize_session", "params": session},
            {**request, "id": "2", "method": "droid.list_skills", "params": {}},
        ),
        needs_open_input=True,
        needs_private_network=True,
    )


def read(reply: Reply) -> Answer:
    """Return the enabled skills. Droid also lists one whose frontmatter it rejects, but as disabled."""
    listed = {line.get("id"): line for line in json_lines(reply.stdout)}["2"]["result"]["skills"]
    skills = [skill for skill in listed if skill["location"] != "builtin"]
    return Answer(
        tuple(Loaded(skill["name"], skill["filePath"]) for skill in skills if skill["enabled"]),
        {skill["filePath"]: "disabled by its frontmatter" for skill in skills if not skill["enabled"]},
    )


def switches(folders: Folders) -> Iterable[Switch]:
    return listed_as_off(f"{folders.home}/settings.json", "disabledSkills")


AGENT = Agent(
    name="droid",
    title="Droid",
    folders=folders,
    variables=("FACTORY_HOME_OVERRIDE",),
    project=".agents/skills",
    quirks=Quirks(
        refuses=(
            Trait.UTF16,
            Trait.BYTE_ORDER_MARK,
            Trait.NO_FRONTMATTER,
            Trait.NUMBER_FOR_TEXT,
            Trait.LIST_DESCRIPTION,
            Trait.NO_NAME,
            Trait.NO_DESCRIPTION,
        )
    ),
    probe=Probe("droid", ask, read, package="/node_modules/"),
    switches=switches,
)
