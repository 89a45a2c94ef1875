"""Where each agent finds a checkout's skills and context."""

from typing import NamedTuple

from skilld.config.connections import CLAUDE, CODEX, OPENCLAW, Connection
from skilld.system.blocks import Markers

CLAUDE_ENTRY = ".claude/CLAUDE.md"
CLAUDE_SCOPES = ".claude/connected-scopes.md"
CODEX_CONTEXT = "AGENTS.override.md"
OPENCLAW_CONTEXT = "USER.md"
INDEXES = ("optional-skills.md", "tools-index.md", "knowledge-index.md")
BLOCKS = {OPENCLAW_CONTEXT: Markers("exobrain", "<!--", "-->"), ".gitignore": Markers("exobrain", "#")}


class AgentFiles(NamedTuple):
    marker: str  # in the checkout. The other paths are below the connection's anchor.
    sidecar: str
    skills: str
    files: tuple[str, ...]  # the last is the one that the agent loads


AGENT_FILES = {
    CLAUDE: AgentFiles(
        CLAUDE_ENTRY,
        "CLAUDE.md",
        ".claude/skills",
        (*(f".claude/{index}" for index in INDEXES), CLAUDE_SCOPES, CLAUDE_ENTRY),
    ),
    CODEX: AgentFiles(".codex", "CODEX.md", ".agents/skills", (CODEX_CONTEXT,)),
    OPENCLAW: AgentFiles(".openclaw", "OPENCLAW.md", "skills", (".gitignore", OPENCLAW_CONTEXT)),
}


def marker_of(connection: Connection) -> str:
    return f"{connection.top}/{AGENT_FILES[connection.agent].marker}"


def skills_of(connection: Connection) -> str:
    return f"{connection.anchor}/{AGENT_FILES[connection.agent].skills}"


def optional_of(connection: Connection) -> str:
    return f"{skills_of(connection)}-optional"


def context_of(connection: Connection) -> str:
    return f"{connection.anchor}/{AGENT_FILES[connection.agent].files[-1]}"
