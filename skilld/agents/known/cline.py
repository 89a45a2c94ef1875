"""Describes Cline: its folders, and how to probe it."""

from skilld.agents.model import Agent, Environment, Folders
from skilld.agents.probes import Answer, Loaded, Probe, Reply, Setting, Start, json_list
from skilld.agents.quirks import NOT_YAML_TEXT, Quirks, Trait


def folders(env: Environment) -> Folders:
    return Folders.at(env.moved("CLINE_DIR") or env.path(".cline"), env.common)


def ask(_: Setting) -> Start:
    return Start(("config", "skills", "--json"), needs_private_network=True)


def read(reply: Reply) -> Answer:
    return Answer(tuple(Loaded(skill["name"], skill["path"]) for skill in json_list(reply.stdout)))


AGENT = Agent(
    name="cline",
    title="Cline",
    folders=folders,
    variables=("CLINE_DIR",),
    falls_back=True,
    project=".agents/skills",
    quirks=Quirks(
        refuses=(
            *NOT_YAML_TEXT,
            Trait.UNQUOTED_COLON,
            Trait.REPEATED_KEY,
            Trait.UNINDENTED_LINE,
            Trait.IN_CATEGORY,
        )
    ),
    probe=Probe("cline", ask, read),
)
