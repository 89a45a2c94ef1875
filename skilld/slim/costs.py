"""Works out how many tokens the skills cost in every conversation, and which move would pay."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from skilld.agents import registry, title
from skilld.base.text import BYTES_PER_TOKEN, estimate_tokens
from skilld.links.survey import Inputs
from skilld.slim.agent_settings import plugin_states, present_agents
from skilld.slim.choices import ON_DEMAND, Choice, placement_of, present_choice
from skilld.slim.inventory import SkillRow, TokenEffect
from skilld.slim.language import say
from skilld.slim.shells import shell_description

_UNLISTED = ("project", ON_DEMAND)  # the decisions that leave nothing in a global list
# These speak of the place that a skill had at the audit.
_REASONS_TO_STAY = ("on-demand", "costs-more", "shell-saves-nothing", "shell-spreads")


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


class _ListRules(NamedTuple):
    """How an agent shortens its list of skills. The defaults are for one that sends everything."""

    room: float = math.inf  # in tokens
    keeps_names: bool = False  # even if there is no room for them
    bare_entry: str = ""  # the entry, if it sends no descriptions

    @classmethod
    def of(cls, agent: str, home: str) -> "_ListRules":
        recipe = registry()[agent].recipe
        if recipe is None or (budget := recipe.budget) is None:
            return cls()
        if budget.kept_past_it == "first line":  # which is all of most descriptions
            return cls()
        choices = recipe.choices(home)
        room = max(0, budget.characters(choices) - budget.own(choices)) / BYTES_PER_TOKEN
        return cls(
            room, budget.kept_past_it == "name", "" if budget.sends_descriptions(choices) else budget.entry
        )

    def fit(self, tokens: Counter[str], skills: Iterable[SkillRow]) -> Counter[str]:
        """Return the tokens of these skills, with each kind shrunk alike if the list is too long."""
        if tokens.total() <= self.room:
            return tokens
        names = "".join(f"- {skill.name}\n" for skill in skills if self.keeps_names)
        total = round(min(tokens.total(), max(self.room, estimate_tokens(names))))
        others = {kind: tokens[kind] * total // tokens.total() for kind in ("shells", "managed")}
        return Counter(entries=total - sum(others.values()), **others)


class CostModel:
    """Prices choices, within each agent's budget."""

    def __init__(self, inputs: Inputs, lang: str) -> None:
        self.policy = inputs.policy
        self.served_agents = inputs.agents
        self.plugins = plugin_states(inputs)
        self.lang = lang  # of new shells, and of the sentences
        rules = {
            agent: _ListRules.of(agent, folders.home) for agent, folders in present_agents(inputs).items()
        }
        self._rules = defaultdict(_ListRules, rules)

    def present(self, skill: SkillRow) -> Choice:
        return present_choice(self.policy, skill.name) if skill.instance.can_be_placed else Choice("global")

    def tokens(self, skill: SkillRow, choice: Choice) -> int:
        """Return what the skill costs in each conversation of an agent, if possible one that describes it."""
        by_agent = self._tokens_by_agent(skill, choice)
        described = [tokens for agent, tokens in by_agent.items() if not self._rules[agent].bare_entry]
        return max(described or by_agent.values(), default=0)

    def _tokens_by_agent(
        self, skill: SkillRow, choice: Choice, plugin_state: str | None = None
    ) -> dict[str, int]:
        """Return the entry of the skill or its shell, for each agent whose global list then has it."""
        choice = choice if choice.is_made else self.present(skill)
        agents: Collection[str] = skill.instance.agents
        if choice.decision in _UNLISTED or skill.instance.scope == "project" or plugin_state == "off":
            agents = ()
        elif plugin_state == "on":
            agents = agents or [skill.provenance.label.partition(":")[0]]
        elif skill.placement in _UNLISTED or (skill.instance.scope, choice.decision) == ("found", "trigger"):
            agents = self.served_agents  # a found skill is adopted first
        tokens = skill.tokens.entry or 0
        if choice.decision == "trigger":
            placement = placement_of(self.policy, skill.name)
            lang = placement.lang if placement and choice == self.present(skill) else self.lang
            tokens = estimate_shell_tokens(skill.name, skill.summary, choice.triggers, lang)
        values = {"name": skill.name, "link": skill.name, "description": ""}
        return {
            agent: estimate_tokens(bare.format(**values))
            if (bare := self._rules[agent].bare_entry)
            else tokens
            for agent in agents
        }

    def advice(self, skill: SkillRow, own_triggers: Sequence[str] = ()) -> tuple[Choice, str]:
        """Return the suggestion in the skill's row and its reason, or its place if that move would not pay.

        No move may cost more tokens, and a move behind a shell must save some.
        """
        present, suggestion = self.present(skill), skill.suggestion
        if present.decision == ON_DEMAND:
            return present, "on-demand"
        if suggestion.reason in _REASONS_TO_STAY and suggestion.decision != present.decision:
            return Choice(), "moved"
        triggers = present.triggers or own_triggers or skill.triggers
        choice = Choice.of(suggestion.decision, suggestion.projects, triggers)
        if choice.is_made and choice.decision != present.decision:
            now, then = (Counter(self._tokens_by_agent(skill, each)) for each in (present, choice))
            if choice.decision == "trigger" and then.total() >= now.total():
                return present, "shell-spreads" if 0 < len(now) < len(then) else "shell-saves-nothing"
            if then.total() > now.total():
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
        listed: dict[str, list[SkillRow]] = defaultdict(list)
        for skill in skills:
            choice = choices.get(skill.instance.id, Choice())
            choice = choice if choice.is_made else self.present(skill)
            kind = "shells" if choice.decision == "trigger" else "entries"
            plugin_state = plugins.get(skill.provenance.label) if skill.instance.scope == "plugin" else None
            for agent, tokens in self._tokens_by_agent(skill, choice, plugin_state).items():
                costs[agent][kind if skill.instance.can_be_placed else "managed"] += tokens
                listed[agent].append(skill)
        for agent, its_skills in listed.items():
            costs[agent] = self._rules[agent].fit(costs[agent], its_skills)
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
