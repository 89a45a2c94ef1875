"""Predicts the list of skills that an agent sends to its model, without starting the agent."""

import html
import os
import sys
from collections.abc import Callable, Collection, Iterable
from typing import NamedTuple

from skilld.agents import registry
from skilld.agents.context import ALL_OF_XML, Budget
from skilld.agents.settings import Choices, Switch
from skilld.base.paths import tilde
from skilld.base.text import BYTES_PER_TOKEN, estimate_tokens
from skilld.checks.discovery.expectation import AgentSwitches, Expected, expected_skills, with_plugin_skills
from skilld.checks.discovery.targets import ProbeTarget, folders_read, found_for
from skilld.checks.discovery.traits import Examined
from skilld.links.routes import Role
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


class Entry(NamedTuple):
    name: str
    text: str  # with the agent's markup


def tokens_of(entries: Iterable[Entry]) -> int:
    return estimate_tokens("".join(each.text for each in entries))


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
        self.entries: dict[str, Entry] = {}  # for each source and each found skill, by its path
        self._is_withheld = bool(recipe and recipe.withheld_by(choices))
        self._unlisted = {*(recipe.leaves_out if recipe else ()), *quirks.refuses, *quirks.hides}
        self._examine, self._switches = examine, AgentSwitches(survey, target)
        self.folders = folders_read(survey, target)
        if self._is_withheld:
            return
        found = found_for(survey, target)
        taken = {each.path for each in found}
        for each in with_plugin_skills(survey, agent, list(expected)):
            source, switch = each.source, self._switches.switch_for(each)
            entry = self._listed(each.name, source.description, each.path, source.path, switch)
            if entry and each.path not in taken:
                self.entries[source.path] = entry
                self.skills.append(each)
        for name, path, description in found:
            if entry := self._listed(name, description, path, path, self._switches.switch_at(name, path)):
                self.entries[path] = entry
        for plugin in survey.plugins.loaded_by(agent):
            self.entries |= {
                path: self._entry(*command, path) for path, command in plugin.listed_commands().items()
            }

    @property
    def length(self) -> int:
        """The characters that count against the limit, with those of the agent's own skills."""
        return self._length(self.entries.values())

    def sent_tokens(self, entries: Collection[Entry]) -> int:
        """Return the tokens that the agent sends of a list of these entries, within its budget."""
        whole, kept = tokens_of(entries), self.budget.kept_past_it
        if self._length(entries) <= self.limit or kept == "first line":  # which is all of most descriptions
            return whole
        names = "".join(f"- {each.name}\n" for each in entries if kept == "name")
        return min(whole, max(round((self.limit - self.own) / BYTES_PER_TOKEN), estimate_tokens(names)))

    def entry_if_linked(self, name: str, folder: str, description: str | None = None) -> Entry | None:
        """Return the entry that the skill in this folder would get, by default with its own description."""
        if self._is_withheld or not self.folders:
            return None
        if description is None:
            description = self._examine(folder).front.text("description")
        target = next((each for each in self.folders if each.role is Role.TARGET), self.folders[0])
        switch = self._switches.switch_at(name, folder)
        return self._listed(name, description, f"{target.path}/{name}", folder, switch)

    def _length(self, entries: Iterable[Entry]) -> int:
        return self.own + sum(self.budget.length(each.text) for each in entries)

    def _listed(
        self, name: str, description: str, path: str, folder: str, switch: Switch | None
    ) -> Entry | None:
        """Return the entry of a skill that the agent finds at `path`, unless it keeps that from the model."""
        state = switch.state if switch else "on"
        if state in ("off", "user-invocable-only"):
            return None
        if not self._unlisted.isdisjoint((examined := self._examine(folder)).traits):
            return None
        if added := examined.front.text(self.budget.adds_field):
            description = f"{description} - {added}"
        return self._entry(name, "" if state == "name-only" else description, path)

    def _entry(self, name: str, description: str, path: str) -> Entry:
        budget = self.budget
        most = budget.most_description(self._choices) if self.sends_descriptions else 0
        text = description[:most].translate({ord(each): html.escape(each) for each in budget.escapes})
        real = tilde(os.path.realpath(path)) if "{real}" in budget.entry else ""
        link = os.path.basename(path)
        return Entry(name, budget.entry.format(name=name, description=text, link=link, path=path, real=real))


def predicted_lists(survey: Survey, examine: Callable[[str], Examined]) -> dict[str, PredictedList]:
    """Return the list of each agent that is served."""
    return {
        agent: PredictedList(survey, agent, expected_skills(survey, ProbeTarget(agent)), examine)
        for agent in survey.inputs.agents
    }
