"""OpenClaw."""

from skilld.agents.model import Agent, Environment, Folders


def folders(env: Environment) -> Folders:
    moved = env.moved("OPENCLAW_STATE_DIR")
    home = moved or env.path(".openclaw")
    workspace = (f"{home}/workspace/skills", f"{home}/workspace/.agents/skills")
    return Folders.at(home, *workspace) if moved else Folders.at(home, env.common, *workspace)


AGENT = Agent("openclaw", "OpenClaw", folders, variables=("OPENCLAW_STATE_DIR",))
