"""Gemini CLI."""

from skilld.agents.model import Agent, Environment, Folders


def folders(env: Environment) -> Folders:
    env = env._replace(home=env.moved("GEMINI_CLI_HOME") or env.home)
    return Folders.at(env.path(".gemini"), env.common)


AGENT = Agent("gemini", "Gemini CLI", folders, variables=("GEMINI_CLI_HOME",))
