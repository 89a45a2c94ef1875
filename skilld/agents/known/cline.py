"""Describes Cline: its folders, and how to probe it."""

from skilld.agents.model import (
    Agent,
    Answer,
    Environment,
    Folders,
    Loaded,
    Probe,
    ProbeFolders,
    Question,
    Reply,
    json_list,
)
from skilld.agents.quirks import Quirks, Trait


def folders(env: Environment) -> Folders:
    return Folders.at(env.path(".cline"), env.common)


def ask(_: ProbeFolders) -> Question:
    return Question(("config", "skills", "--json"))


def read(reply: Reply) -> Answer:
    return Answer(tuple(Loaded(skill["name"], skill["path"]) for skill in json_list(reply.stdout)))


AGENT = Agent(
    name="cline",
    title="Cline",
    folders=folders,
    falls_back=True,
    project=".agents/skills",
    quirks=Quirks(
        refuses=(
            Trait.UNQUOTED_COLON,
            Trait.UNCLOSED_BRACKET,
            Trait.SYMBOL_FIRST,
            Trait.STRAY_QUOTE,
            Trait.LOOSE_VALUE,
            Trait.REPEATED_KEY,
            Trait.NUMBER_FOR_TEXT,
            Trait.LIST_DESCRIPTION,
            Trait.UNINDENTED_LINE,
            Trait.BAD_YAML,
            Trait.IN_CATEGORY,
        )
    ),
    probe=Probe("cline", ask, read, needs_private_network=True),
)
