"""Codex."""

from skilld.agents.model import Agent, Environment, Folders


def folders(env: Environment) -> Folders:
    return Folders.at(env.moved("CODEX_HOME") or env.path(".codex"), env.common)


AGENT = Agent("codex", "Codex", folders, variables=("CODEX_HOME",), default=True)
