"""Where each agent finds a checkout's skills and context."""

from typing import NamedTuple

from skilld.base.blocks import Markers
from skilld.config.machine import CLAUDE, CODEX, OPENCLAW, Connection

CLAUDE_ENTRY = ".claude/CLAUDE.md"
CLAUDE_SCOPES = ".claude/connected-scopes.md"
CODEX_CONTEXT = "AGENTS.override.md"
OPENCLAW_CONTEXT = "USER.md"
SKILLS_INDEX = "optional-skills.md"
TOOLS_INDEX = "tools-index.md"
KNOWLEDGE_INDEX = "knowledge-index.md"
INDEXES = (SKILLS_INDEX, TOOLS_INDEX, KNOWLEDGE_INDEX)
# The files that belong to the user, and in which skilld edits only a marked block.
BLOCKS = {OPENCLAW_CONTEXT: Markers("exobrain", "<!--", "-->"), ".gitignore": Markers("exobrain", "#")}


class AgentFiles(NamedTuple):
    """The names of the files and folders that one agent uses."""

    marker: str  # relative to the checkout; its presence means that the agent is connected
    sidecar: str  # the name of a scope's instructions for this agent only
    skills: str  # the skills folder, relative to the connection's anchor
    files: tuple[str, ...]  # what skilld writes, relative to the anchor

    @property
    def context(self) -> str:
        """The file that the agent loads, which is the last of `files`."""
        return self.files[-1]

    @property
    def has_generated_marker(self) -> bool:
        """Whether the marker is one of the files that a pass writes. Any other marker is empty."""
        return self.marker in self.files


AGENT_FILES = {
    CLAUDE: AgentFiles(
        marker=CLAUDE_ENTRY,
        sidecar="CLAUDE.md",
        skills=".claude/skills",
        files=(*(f".claude/{index}" for index in INDEXES), CLAUDE_SCOPES, CLAUDE_ENTRY),
    ),
    CODEX: AgentFiles(marker=".codex", sidecar="CODEX.md", skills=".agents/skills", files=(CODEX_CONTEXT,)),
    OPENCLAW: AgentFiles(
        marker=".openclaw", sidecar="OPENCLAW.md", skills="skills", files=(".gitignore", OPENCLAW_CONTEXT)
    ),
}


def marker_path(connection: Connection) -> str:
    return f"{connection.top}/{AGENT_FILES[connection.agent].marker}"


def skills_folder(connection: Connection) -> str:
    return f"{connection.anchor}/{AGENT_FILES[connection.agent].skills}"


def skills_folders(connection: Connection) -> tuple[str, str]:
    """Return the skills folder, and that for fetched skills which the agent should not load by itself."""
    return skills_folder(connection), f"{skills_folder(connection)}-optional"


def context_path(connection: Connection) -> str:
    """Return the path of the file from which the agent loads the checkout's instructions."""
    return f"{connection.anchor}/{AGENT_FILES[connection.agent].context}"
