"""Describes the folders of the agent Kiro."""

from skilld.agents.model import Agent, Environment, Folders


def folders(env: Environment) -> Folders:
    return Folders.at(env.path(".kiro"))


AGENT = Agent("kiro", "Kiro", folders, ignores_links=True)
