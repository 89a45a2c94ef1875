"""Collects what the agents' own files say about the use of skills."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from skilld.agents import registry
from skilld.agents.model import Folders
from skilld.agents.settings import read_settings, table
from skilld.agents.switching import SwitchList
from skilld.slim.conversations import Conversations, SkillCall
from skilld.slim.usage import Coverage, coverage_by_agent
from skilld.system.paths import home

_LATEST_MILLISECONDS = 1e14  # a time beyond this is nonsense, and might not fit a date


class Evidence(NamedTuple):
    coverage: Mapping[str, Coverage]  # by agent
    calls: Mapping[str, Sequence[SkillCall]]  # by the name that was called
    claude_totals: Mapping[str, object]  # by name; Claude keeps these after it has deleted its records
    switches: Mapping[str, SwitchList]  # by agent

    def claude_call_count(self, names: Collection[str]) -> int:
        """Return how often these names were called, by Claude's own totals."""
        return sum(self._claude_numbers(names, "usageCount"))

    def claude_last_calls(self, names: Collection[str]) -> list[float]:
        """Return when each of these names was last called, by Claude's own totals."""
        times = self._claude_numbers(names, "lastUsedAt")
        return [milliseconds / 1000 for milliseconds in times if 0 < milliseconds < _LATEST_MILLISECONDS]

    def _claude_numbers(self, names: Collection[str], key: str) -> list[int]:
        rows = (self.claude_totals.get(name) for name in names)
        return [row[key] for row in rows if isinstance(row, dict) and type(row.get(key)) is int]


def claude_json_path(folders: Folders) -> str:
    """Return the path of .claude.json: in Claude's config folder if that was moved, else in the home."""
    is_moved = folders.home != f"{home()}/.claude"
    return f"{folders.home if is_moved else home()}/.claude.json"


def gather_evidence(
    agents: Mapping[str, Folders], conversations: Conversations, names: Collection[str]
) -> Evidence:
    """Return what the conversations and the agents' settings say about the skills with these names."""
    claude_settings = read_settings(claude_json_path(agents["claude"])) if "claude" in agents else {}
    return Evidence(
        coverage=coverage_by_agent(conversations),
        calls=conversations.calls_by_skill(names),
        claude_totals=table(claude_settings, "skillUsage"),
        switches={agent: SwitchList(registry()[agent], folders) for agent, folders in agents.items()},
    )
