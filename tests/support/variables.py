"""What the agents' variables do. tests/real_agents/test_discovery.py holds the probed agents to this."""

COMMON, CLAUDE = ".agents/skills", ".claude/skills"
_OPENCODE = ".config/opencode/skills"
_KILO = ".kilo/skills .kilocode/skills .config/kilo/skills"


def _workspace(folder):
    return f"{folder}/skills {folder}/.agents/skills"


_CLAW = _workspace(".openclaw/workspace")

# The agent, a variable, its value, and every skills folder that the agent then reads.
CASES = [
    ("opencode", "OPENCODE_DISABLE_EXTERNAL_SKILLS", "1", _OPENCODE),
    ("opencode", "OPENCODE_DISABLE_CLAUDE_CODE", "true", f"{_OPENCODE} {COMMON}"),
    ("opencode", "OPENCODE_DISABLE_CLAUDE_CODE", "0", f"{_OPENCODE} {COMMON} {CLAUDE}"),
    ("opencode", "OPENCODE_CONFIG_DIR", "~/m", f"m/skills {_OPENCODE} {COMMON} {CLAUDE}"),
    ("kilo", "KILO_DISABLE_EXTERNAL_SKILLS", "1", _KILO),
    ("kilo", "KILO_DISABLE_CLAUDE_CODE", "on", f"{_KILO} {COMMON}"),
    ("kilo", "KILO_DISABLE_CLAUDE_CODE_SKILLS", "1", f"{_KILO} {COMMON}"),
    ("kilo", "KILO_CONFIG_DIR", "~/m", f"{_KILO} {COMMON} {CLAUDE} m/skills"),
    ("cline", "CLINE_DIR", "~/m", f"m/skills {COMMON}"),
    ("droid", "FACTORY_HOME_OVERRIDE", "~/m", "m/.factory/skills m/.agents/skills m/.agent/skills"),
    ("copilot", "COPILOT_SKILLS_DIRS", "~/m/a,~/m/b", f".copilot/skills {COMMON} m/a m/b"),
    (
        "openclaw",
        "OPENCLAW_HOME",
        "~/m",
        f"m/.openclaw/skills {COMMON} {_workspace('m/.openclaw/workspace')}",
    ),
    ("openclaw", "OPENCLAW_PROFILE", "p", f".openclaw/skills {COMMON} {_workspace('.openclaw-p/workspace')}"),
    ("openclaw", "OPENCLAW_WORKSPACE_DIR", "~/m", f".openclaw/skills {COMMON} {_workspace('m')}"),
    ("openclaw", "OPENCLAW_CONFIG_PATH", "~/m/other.json", f"m/skills {COMMON} {_CLAW}"),
    ("openclaw", "OPENCLAW_STATE_DIR", "~/.openclaw", f".openclaw/skills {COMMON} {_CLAW}"),
    ("continue", "CONTINUE_GLOBAL_DIR", "~/m", "m/skills"),
    ("kiro", "KIRO_HOME", "~/m", "m/skills"),
    ("crush", "CRUSH_SKILLS_DIR", "~/m", "m"),
]
