"""Describes the folders of the agent charlie-code."""

from skilld.agents.model import Agent, Environment, Folders


def folders(env: Environment) -> Folders:
    return Folders(env.path(".charlie-code"), None, (env.common, env.claude))


AGENT = Agent("charlie-code", "charlie-code", folders)
