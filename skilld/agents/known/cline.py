"""Describes the folders of the agent Cline."""

from skilld.agents.model import Agent, Environment, Folders


def folders(env: Environment) -> Folders:
    return Folders.at(env.path(".cline"))


AGENT = Agent("cline", "Cline", folders)
