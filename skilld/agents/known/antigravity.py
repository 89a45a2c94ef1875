"""Describes the folders of the agent Antigravity."""

from skilld.agents.model import Agent, Environment, Folders


def folders(env: Environment) -> Folders:
    return Folders.at(env.path(".gemini/antigravity-cli"), env.path(".gemini/skills"))


AGENT = Agent("antigravity", "Antigravity", folders)
