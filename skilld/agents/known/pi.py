"""pi."""

from skilld.agents.model import Agent, Environment, Folders


def folders(env: Environment) -> Folders:
    return Folders.at(env.moved("PI_CODING_AGENT_DIR") or env.path(".pi/agent"), env.common)


AGENT = Agent("pi", "pi", folders, variables=("PI_CODING_AGENT_DIR",))
