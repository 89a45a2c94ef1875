"""Describes the folders of the agent Roo Code."""

from skilld.agents.model import Agent, Environment, Folders


def folders(env: Environment) -> Folders:
    return Folders.at(env.path(".roo"))


AGENT = Agent("roo", "Roo Code", folders)
