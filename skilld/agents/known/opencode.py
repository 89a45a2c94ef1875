"""OpenCode."""

from skilld.agents.model import Agent, Environment, Folders


def folders(env: Environment) -> Folders:
    if env.variables.get("OPENCODE_DISABLE_CLAUDE_CODE_SKILLS", "").lower() in ("1", "true"):
        return Folders.at(env.xdg_config("opencode"), env.common)
    return Folders.at(env.xdg_config("opencode"), env.common, env.claude)


AGENT = Agent(
    "opencode", "OpenCode", folders, variables=("XDG_CONFIG_HOME", "OPENCODE_DISABLE_CLAUDE_CODE_SKILLS")
)
