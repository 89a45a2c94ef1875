"""Works out how many tokens the skills cost in every conversation, and which move would pay."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from skilld.agents import title
from skilld.base.text import estimate_tokens
from skilld.links.survey import Inputs
from skilld.slim.agent_settings import plugin_states
from skilld.slim.choices import Choice, placement_of, present_choice
from skilld.slim.inventory import SkillRow, TokenEffect
from skilld.slim.language import say
from skilld.slim.shells import shell_description


def estimate_shell_tokens(name: str, description: str, triggers: Sequence[str], lang: str) -> int:
    """Estimate the entry that a skill's trigger shell has in an agent's list of skills."""
    return estimate_tokens(f"{name} {shell_description(description, triggers, lang)}")


def token_effect(before: int, after: int) -> TokenEffect:
    """Say how a token cost has changed. A change of a tenth or less counts as no change."""
    if abs(after - before) <= before / 10:
        return "unchanged"
    return "shortened" if after < before else "increased"


def describe_change(before: int, after: int, lang: str) -> str:
    """Say how a cost changes, as in `saves 8%`."""
    if before == after:
        return say(lang, "change.none")
    percent = round(100 * abs(after - before) / before) if before else 0
    direction = "less" if after < before else "more"
    if percent == 0 or (percent == 100 and 0 < after < before):  # a rounded share would mislead
        return say(lang, f"change.{direction}-tokens", count=abs(after - before))
    return say(lang, f"change.{direction}", percent=percent)


def explain(skill: SkillRow, reason: str, lang: str) -> str:
    """Return the sentence that gives the reason for a skill's suggestion."""
    return say(lang, f"why.{reason}", weeks=skill.suggestion.weeks, count=len(skill.calls.projects))


class CostChange(NamedTuple):
    """The tokens of an agent's list of skills, outside any project, by what they are spent on.

    That is `entries` and `shells` for the skills that the user can place, and `managed` for the others.
    """

    agents: list[str]  # the titles of those that have these same figures
    before: Counter[str]
    after: Counter[str]
    change: str  # in words


class CostModel:
    """Prices choices. An agent that shortens a long list of skills pays less than this says."""

    def __init__(self, inputs: Inputs, lang: str) -> None:
        self.policy = inputs.policy
        self.served_agents = inputs.agents
        self.plugins = plugin_states(inputs)
        self.lang = lang  # of new shells, and of the sentences

    def present(self, skill: SkillRow) -> Choice:
        return present_choice(self.policy, skill.name) if skill.instance.can_be_placed else Choice("global")

    def tokens(self, skill: SkillRow, choice: Choice) -> int:
        """Return what the skill costs in each conversation of an agent that gets it."""
        if not choice.is_made:
            choice = self.present(skill)
        if choice.decision == "project" or not self._agents(skill, choice):
            return 0
        if choice.decision == "global":
            return skill.tokens.entry or 0
        placement = placement_of(self.policy, skill.name)
        lang = placement.lang if placement and choice == self.present(skill) else self.lang
        return estimate_shell_tokens(skill.name, skill.summary, choice.triggers, lang)

    def _agents(self, skill: SkillRow, choice: Choice) -> Collection[str]:
        """Return the agents that have the skill or its shell in their global lists after this choice."""
        is_adopted = skill.instance.scope == "found" and choice.decision == "trigger"
        return self.served_agents if is_adopted or skill.placement == "project" else skill.instance.agents

    def advice(self, skill: SkillRow, own_triggers: Sequence[str] = ()) -> tuple[Choice, str]:
        """Return the suggestion in the skill's row and its reason, or its place if that move would not pay.

        No move may cost more tokens, and a move behind a shell must save some.
        """
        present, suggestion = self.present(skill), skill.suggestion
        triggers = present.triggers or own_triggers or skill.triggers
        choice = Choice.of(suggestion.decision, suggestion.projects, triggers)
        if choice.is_made and choice.decision != present.decision:
            now, then = (
                self.tokens(skill, each) * len(self._agents(skill, each)) for each in (present, choice)
            )
            if choice.decision == "trigger" and then >= now:
                return present, "shell-saves-nothing"
            if then > now:
                return present, "costs-more"
        return choice, suggestion.reason

    def compare(
        self, skills: Collection[SkillRow], choices: Mapping[str, Choice], plugins: Mapping[str, str]
    ) -> list[CostChange]:
        """Return each agent's cost now and after the choices, which are by skill id. The largest is first."""
        now = self._list_costs(skills, {}, self.plugins)
        then = self._list_costs(skills, choices, {**self.plugins, **plugins})
        changes: list[CostChange] = []
        for agent in sorted({*now, *then}):
            before, after = now[agent], then[agent]
            if same := next((each for each in changes if (each.before, each.after) == (before, after)), None):
                same.agents.append(title(agent))
            else:
                words = describe_change(before.total(), after.total(), self.lang)
                changes.append(CostChange([title(agent)], before, after, words))
        return sorted(changes, key=lambda change: -change.before.total())

    def _list_costs(
        self, skills: Iterable[SkillRow], choices: Mapping[str, Choice], plugins: Mapping[str, str]
    ) -> Mapping[str, Counter[str]]:
        costs: dict[str, Counter[str]] = defaultdict(lambda: Counter(entries=0, shells=0, managed=0))
        for skill in skills:
            instance, plugin = skill.instance, skill.provenance.label
            if instance.can_be_placed:
                choice = choices.get(instance.id, Choice())
                choice = choice if choice.is_made else self.present(skill)
                kind = "shells" if choice.decision == "trigger" else "entries"
                agents, tokens = self._agents(skill, choice), self.tokens(skill, choice)
            else:
                kind, agents, tokens = "managed", instance.agents, skill.tokens.entry or 0
            if instance.scope == "plugin" and plugin in plugins:
                agents = [plugin.partition(":")[0]] if plugins[plugin] == "on" else []
            for agent in agents if instance.scope != "project" else ():
                costs[agent][kind] += tokens
        return costs

    def lines(self, changes: Iterable[CostChange], key: str) -> list[str]:
        """Return a line for each group of agents. `key` names the text for a cost that changes."""
        return [
            say(
                self.lang,
                "cost.same" if before.total() == after.total() else key,
                agents=", ".join(agents),
                before=before.total(),
                after=after.total(),
                change=change,
            )
            for agents, before, after, change in changes
        ]
