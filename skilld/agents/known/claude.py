"""Claude Code."""

from skilld.agents.model import Agent, Environment, Folders


def folders(env: Environment) -> Folders:
    return Folders.at(env.moved("CLAUDE_CONFIG_DIR") or env.path(".claude"))


AGENT = Agent(
    "claude", "Claude Code", folders, variables=("CLAUDE_CONFIG_DIR",), reserved=("synced",), default=True
)
