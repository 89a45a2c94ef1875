"""Works out how many tokens the skills cost in every conversation."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from skilld.base.text import estimate_tokens
from skilld.config.policy import SlimPlace
from skilld.slim.choices import Choice, present_choice
from skilld.slim.formats import SkillRow, TokenEffect
from skilld.slim.language import say
from skilld.slim.shells import shell_description

# For each purpose, the starts of words that point to it.
_PURPOSES = {
    "code": r"code|test|debug|refactor|api|git|commit|lint|review",
    "documents": r"pdf|docx|document|slide|writ|notes|markdown",
    "data": r"data|sql|csv|spreadsheet|analy|model",
    "design": r"design|image|ui\b|css|brand|video",
    "operations": r"deploy|cloud|docker|kubernetes|incident|monitor|secur",
    "research": r"research|paper|search|cit[ae]",
}


def estimate_shell_tokens(name: str, description: str, triggers: Sequence[str], lang: str) -> int:
    """Estimate the entry that a skill's trigger shell has in an agent's list of skills."""
    return estimate_tokens(f"{name} {shell_description(description, triggers, lang)}")


def token_effect(before: int, after: int) -> TokenEffect:
    """Say how a token cost has changed. A change of a tenth or less counts as no change."""
    if abs(after - before) <= before / 10:
        return "unchanged"
    return "shortened" if after < before else "increased"


def guess_purpose(name: str, description: str) -> str:
    """Return the purpose that most words of the name and description point to, or `other`."""
    text = f"{name} {description}".lower()
    scores = {purpose: len(re.findall(rf"\b(?:{words})", text)) for purpose, words in _PURPOSES.items()}
    if not any(scores.values()):
        return "other"
    return max(scores, key=lambda purpose: scores[purpose])


class ListCost(NamedTuple):
    """The tokens of an agent's list of skills, outside any project, by what they are spent on."""

    entries: int  # the full entries of the skills that the user can place
    shells: int
    managed: int  # the entries of the agent's own skills, and those of its plugins

    @property
    def total(self) -> int:
        return self.entries + self.shells + self.managed


class CostChange(NamedTuple):
    agents: tuple[str, ...]  # those that have these same figures
    before: ListCost
    after: ListCost


class CostModel(NamedTuple):
    """Prices choices. An agent that shortens a long list of skills pays less than this says."""

    placements: Mapping[str, SlimPlace]
    served_agents: Collection[str]
    lang: str  # of new shells
    switched_plugins: Mapping[str, str] = {}  # `on` or `off` for those that were switched since the audit

    def present(self, skill: SkillRow) -> Choice:
        return present_choice(skill, self.placements)

    def tokens(self, skill: SkillRow, choice: Choice) -> int:
        """Return what the skill costs in each conversation of an agent that gets it."""
        if choice.decision == "undecided":
            choice = self.present(skill)
        if choice.decision == "project":
            return 0
        if choice.decision == "global":
            return skill["currentStartupTokens"] or 0
        is_in_place = choice == self.present(skill)
        lang = self.placements[skill["name"].casefold()].lang if is_in_place else self.lang
        return estimate_shell_tokens(skill["name"], skill["summary"], choice.triggers, lang)

    def total_tokens(self, skill: SkillRow, choice: Choice) -> int:
        """Return what the skill costs in one conversation with each of the agents."""
        return self.tokens(skill, choice) * len(self._agents(skill, choice))

    def _agents(self, skill: SkillRow, choice: Choice) -> Collection[str]:
        """Return the agents that have the skill or its shell in their global lists after this choice."""
        is_adopted = skill["scope"] == "found" and choice.decision == "trigger"
        return self.served_agents if is_adopted or skill["placement"] == "project" else skill["hosts"]

    def compare(
        self, skills: Iterable[SkillRow], choices: Mapping[str, Choice], plugin_states: Mapping[str, str]
    ) -> list[CostChange]:
        """Return each agent's cost now and after the choices, which are by skill id. The largest is first."""
        skills = [skill for skill in skills if skill["scope"] != "project"]
        before = self._list_costs(skills, {}, self.switched_plugins)
        after = self._list_costs(skills, choices, {**self.switched_plugins, **plugin_states})
        nothing = ListCost(entries=0, shells=0, managed=0)
        agents_by_costs: dict[tuple[ListCost, ListCost], list[str]] = {}
        for agent in sorted({*before, *after}):
            costs = (before.get(agent, nothing), after.get(agent, nothing))
            agents_by_costs.setdefault(costs, []).append(agent)
        changes = [CostChange(tuple(agents), *costs) for costs, agents in agents_by_costs.items()]
        return sorted(changes, key=lambda change: -change.before.total)

    def _list_costs(
        self, skills: Iterable[SkillRow], choices: Mapping[str, Choice], plugin_states: Mapping[str, str]
    ) -> dict[str, ListCost]:
        tokens: Counter[tuple[str, str]] = Counter()  # by agent and kind of entry
        for skill in skills:
            choice = choices.get(skill["skillId"])
            if choice is None or choice.decision == "undecided":
                choice = self.present(skill)
            agents = self._agents(skill, choice)
            if skill["scope"] == "plugin" and (state := plugin_states.get(skill["sourceLabel"])):
                agents = [skill["sourceLabel"].partition(":")[0]] if state == "on" else []
            kind = choice.decision if skill["managementPolicy"] == "reviewable" else "managed"
            tokens.update(dict.fromkeys(((agent, kind) for agent in agents), self.tokens(skill, choice)))
        return {
            agent: ListCost(
                entries=tokens[agent, "global"],
                shells=tokens[agent, "trigger"],
                managed=tokens[agent, "managed"],
            )
            for agent, _ in tokens
        }


def describe_change(before: int, after: int, lang: str) -> str:
    """Say how a cost changes, as in `saves 8%`."""
    if before == after:
        return say(lang, "change.none")
    percent = round(100 * abs(after - before) / before) if before else 0
    direction = "less" if after < before else "more"
    if percent == 0 or (percent == 100 and 0 < after < before):  # a rounded share would mislead
        return say(lang, f"change.{direction}-tokens", count=abs(after - before))
    return say(lang, f"change.{direction}", percent=percent)
