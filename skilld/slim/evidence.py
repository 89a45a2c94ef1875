"""Collects what the agents' own files say about the use of skills."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from skilld.agents import registry
from skilld.agents.model import Folders
from skilld.agents.records import Totals
from skilld.agents.switching import SwitchList
from skilld.slim.conversations import Conversations, SkillCall
from skilld.slim.usage import Coverage, coverage_by_agent


class Evidence(NamedTuple):
    coverage: Mapping[str, Coverage]  # by agent
    calls: Mapping[str, Sequence[SkillCall]]  # by the name that was called
    totals: Mapping[str, Totals]  # by agent, for those that keep any
    switches: Mapping[str, SwitchList]  # by agent

    def unrecorded_calls(self, names: Collection[str], recorded: Mapping[str, int]) -> int:
        """Return how many more calls of these names the totals have than `recorded`, which is by agent."""
        return sum(
            max(0, sum(totals.calls.get(name, 0) for name in names) - recorded.get(agent, 0))
            for agent, totals in self.totals.items()
        )

    def last_calls(self, names: Collection[str]) -> list[float]:
        """Return when each of these names was last called, by the agents' totals."""
        return [
            each.last_calls[name]
            for each in self.totals.values()
            for name in names
            if name in each.last_calls
        ]

    def coverage_with_totals(self) -> Iterator[Coverage]:
        """Yield each agent's coverage, from the start of its totals if they go back further."""
        for agent, coverage in self.coverage.items():
            since = self.totals[agent].since if agent in self.totals else None
            yield coverage._replace(first=min(filter(None, (since, coverage.first)), default=None))


def gather_evidence(
    agents: Mapping[str, Folders], conversations: Conversations, names: Collection[str]
) -> Evidence:
    """Return what the conversations and the agents' settings say about the skills with these names."""
    totals = {agent: registry()[agent].totals(folders) for agent, folders in agents.items()}
    return Evidence(
        coverage=coverage_by_agent(conversations),
        calls=conversations.calls_by_skill(names),
        totals={agent: each for agent, each in totals.items() if each},
        switches={agent: SwitchList(registry()[agent], folders) for agent, folders in agents.items()},
    )
