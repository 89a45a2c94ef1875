"""Describes the folders of the agent Cursor."""

from skilld.agents.model import Agent, Environment, Folders


def folders(env: Environment) -> Folders:
    return Folders.at(env.path(".cursor"), env.common, env.claude, env.path(".codex/skills"))


AGENT = Agent("cursor", "Cursor", folders)
