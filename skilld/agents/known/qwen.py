"""Qwen Code."""

from skilld.agents.model import Agent, Environment, Folders


def folders(env: Environment) -> Folders:
    return Folders.at(env.moved("QWEN_HOME") or env.path(".qwen"), env.common)


AGENT = Agent("qwen", "Qwen Code", folders, variables=("QWEN_HOME",))
