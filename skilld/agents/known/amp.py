"""Describes the folders of the agent Amp."""

from skilld.agents.model import Agent, Environment, Folders


def folders(env: Environment) -> Folders:
    return Folders.at(env.path(".config/amp"), env.path(".config/agents/skills"), env.claude)


AGENT = Agent("amp", "Amp", folders)
