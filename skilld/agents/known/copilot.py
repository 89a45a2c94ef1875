"""Copilot CLI."""

from skilld.agents.model import Agent, Environment, Folders


def folders(env: Environment) -> Folders:
    if moved := env.moved("COPILOT_HOME"):
        return Folders.at(moved)
    return Folders.at(env.path(".copilot"), env.common)


AGENT = Agent("copilot", "Copilot CLI", folders, variables=("COPILOT_HOME",))
