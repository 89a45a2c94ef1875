"""Describes the folders of the agent goose."""

from skilld.agents.model import Agent, Environment, Folders


def folders(env: Environment) -> Folders:
    return Folders.at(env.path(".config/goose"), env.path(".config/agents/skills"), env.claude)


AGENT = Agent("goose", "goose", folders)
