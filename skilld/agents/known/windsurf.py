"""Describes the folders of the agent Windsurf."""

from skilld.agents.model import Agent, Environment, Folders


def folders(env: Environment) -> Folders:
    return Folders.at(env.path(".codeium/windsurf"))


AGENT = Agent("windsurf", "Windsurf", folders)
