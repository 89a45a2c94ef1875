"""Predicts the list of skills that an agent sends to its model, without starting the agent."""

import html
import os
import sys
from collections.abc import Callable, Iterable

from skilld.agents import registry
from skilld.agents.context import ALL_OF_XML, Budget
from skilld.agents.settings import Choices
from skilld.base.paths import tilde
from skilld.checks.discovery.expectation import AgentSwitches, Expected, with_plugin_skills
from skilld.checks.discovery.targets import ProbeTarget, found_for
from skilld.checks.discovery.traits import Examined
from skilld.links.survey import Survey

# The agents that are known to send everything write this XML, and it is the best guess for the others.
_NO_LIMIT = Budget(
    characters=lambda _: sys.maxsize,
    own=lambda _: 0,
    entry="  <skill>\n    <name>{name}</name>\n    <description>{description}</description>\n"
    "    <location>{path}/SKILL.md</location>\n  </skill>\n",
    escapes=ALL_OF_XML,
    past_it="",
)


class PredictedList:
    """One agent's list as it would be with no limit, and without the agent's own skills."""

    def __init__(
        self, survey: Survey, agent: str, expected: Iterable[Expected], examine: Callable[[str], Examined]
    ) -> None:
        """The agent lists those of the expected skills that it loads, and does not keep from the model."""
        target, recipe, quirks = ProbeTarget(agent), registry()[agent].recipe, registry()[agent].quirks
        self._choices = choices = (
            recipe.choices(survey.inputs.agents[agent].home) if recipe else Choices({}, {})
        )
        self.budget = budget = (recipe and recipe.budget) or _NO_LIMIT
        self.own, self.limit = budget.own(choices), budget.characters(choices)
        self.sends_descriptions = budget.sends_descriptions(choices)
        self.skills: list[Expected] = []
        self.entries: dict[str, str] = {}  # the text for each source and each found skill, by its path
        if recipe and recipe.withheld_by(choices):
            return
        switches, found = AgentSwitches(survey, target), found_for(survey, target)
        unlisted = {*(recipe.leaves_out if recipe else ()), *quirks.refuses, *quirks.hides}
        taken = {each.path for each in found}
        for each in with_plugin_skills(survey, agent, list(expected)):
            if each.path in taken or switches.off(each):
                continue
            if unlisted.isdisjoint((examined := examine(each.source.path)).traits):
                added = examined.front.text(budget.adds_field)
                description = f"{each.source.description} - {added}" if added else each.source.description
                self.entries[each.source.path] = self._entry(each.name, description, each.path)
                self.skills.append(each)
        self.entries |= {each.path: self._entry(each.name, each.description, each.path) for each in found}
        for plugin in survey.plugins.loaded_by(agent):
            self.entries |= {
                path: self._entry(*entry, path) for path, entry in plugin.listed_commands().items()
            }

    @property
    def length(self) -> int:
        """The characters that count against the limit, with those of the agent's own skills."""
        return self.own + sum(map(self.budget.length, self.entries.values()))

    def _entry(self, name: str, description: str, path: str) -> str:
        budget = self.budget
        most = budget.most_description(self._choices) if self.sends_descriptions else 0
        text = description[:most].translate({ord(each): html.escape(each) for each in budget.escapes})
        real = tilde(os.path.realpath(path)) if "{real}" in budget.entry else ""
        return budget.entry.format(
            name=name, description=text, link=os.path.basename(path), path=path, real=real
        )
