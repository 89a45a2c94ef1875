"""Works out how many tokens the skills cost in every conversation, and which move would pay."""

import functools
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from skilld.agents import title
from skilld.base.paths import real_path
from skilld.base.text import estimate_tokens
from skilld.checks.discovery.traits import examining_once
from skilld.checks.lint.lists import Entry, predicted_lists, tokens_of
from skilld.links.on_demand import finder_of, needs_finder
from skilld.links.survey import Survey
from skilld.slim.agent_settings import plugin_states
from skilld.slim.choices import ON_DEMAND, Choice, placement_of, present_choice
from skilld.slim.instances import Instance
from skilld.slim.inventory import SkillRow, TokenEffect
from skilld.slim.language import say
from skilld.slim.shells import shell_description

Entries = dict[str, list[Entry]]  # those of one skill, for each agent whose list has it

_UNLISTED = ("project", ON_DEMAND)  # the decisions that leave nothing in a global list
# These speak of the place that a skill had at the audit.
_REASONS_TO_STAY = ("on-demand", "costs-more", "shell-saves-nothing", "shell-spreads")


def estimate_entry_tokens(name: str, description: str) -> int:
    return estimate_tokens(f"{name} {description}")


def estimate_shell_tokens(name: str, description: str, triggers: Sequence[str], lang: str) -> int:
    """Estimate the entry that a skill's trigger shell has in an agent's list of skills."""
    return estimate_entry_tokens(name, shell_description(description, triggers, lang))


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
    """Prices choices by each agent's predicted list, as `slim fit` and lint do."""

    def __init__(self, survey: Survey, lang: str) -> None:
        self.inputs = inputs = survey.inputs
        self.policy = inputs.policy
        self.served_agents = inputs.agents
        self.plugins = plugin_states(inputs)
        self.lang = lang  # of new shells, and of the sentences
        self._lists = predicted_lists(survey, examining_once())
        self._routes = survey.routes
        self._real = functools.cache(real_path)
        # What the lists have now: by a skill's real folder, also for its shell, or by a command's plugin.
        self._listed: dict[str, Entries] = {}
        owners = {shell.path: self._real(path) for path, shell in survey.contribution.shells.items()}
        for agent, listed in self._lists.items():
            for each in survey.plugins.loaded_by(agent):
                owners |= dict.fromkeys(each.commands, f"{agent}:{each.plugin.id}")
            for path, entry in listed.entries.items():
                owner = owners.get(path) or self._real(path)
                self._listed.setdefault(owner, {}).setdefault(agent, []).append(entry)

    def is_kept_from_models(self, instance: Instance) -> bool:
        """Tell whether agents load the skill and none of them lists it, as with a manual one."""
        is_predicted = instance.scope in ("root", "found", "plugin") and instance.agents
        is_served = self._lists.keys() >= set(instance.agents)
        return bool(is_predicted and is_served and self._real(instance.path) not in self._listed)

    def present(self, skill: SkillRow) -> Choice:
        return present_choice(self.policy, skill.name) if skill.instance.can_be_placed else Choice("global")

    def tokens(self, skill: SkillRow, choice: Choice) -> int:
        """Return what the skill's name and description cost an agent, if possible one that describes it."""
        choice = choice if choice.is_made else self.present(skill)
        if not skill.instance.can_be_placed:
            return (
                (skill.tokens.entry or 0)
                if skill.instance.agents and skill.instance.scope != "project"
                else 0
            )
        by_agent = self._entries(skill, choice)
        if not any(self._lists[agent].sends_descriptions for agent in by_agent):
            return max(map(tokens_of, by_agent.values()), default=0)
        if choice.decision != "trigger":
            return skill.tokens.entry or 0
        placement = placement_of(self.policy, skill.name)
        lang = placement.lang if placement and choice == self.present(skill) else self.lang
        return estimate_shell_tokens(skill.name, skill.summary, choice.triggers, lang)

    def _entries(self, skill: SkillRow, choice: Choice) -> Entries:
        """Return the entry of the skill or its shell, for each agent whose global list then has it."""
        instance, present = skill.instance, self.present(skill)
        if choice == present:
            return self._listed.get(self._real(instance.path), {})
        if choice.decision in _UNLISTED:
            return {}
        agents: Collection[str] = instance.agents
        if skill.placement in _UNLISTED or (instance.scope, choice.decision) == ("found", "trigger"):
            agents = self.served_agents  # a found skill is adopted first
        if choice.decision != "trigger":
            return self._if_linked(agents, skill.name, instance.path)
        shell = f"{self.inputs.places.generated}/shells/{skill.name}"
        description = shell_description(skill.summary, choice.triggers, self.lang)
        return self._if_linked(agents, skill.name, shell, description)

    def _if_linked(
        self, agents: Collection[str], name: str, folder: str, description: str | None = None
    ) -> Entries:
        return {
            agent: [entry]
            for agent, listed in self._lists.items()
            if agent in agents and (entry := listed.entry_if_linked(name, folder, description))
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
            lists = self._entries(skill, present), self._entries(skill, choice)
            now, then = (sum(map(tokens_of, each.values())) for each in lists)
            if choice.decision == "trigger" and then >= now:
                return present, "shell-spreads" if 0 < len(lists[0]) < len(
                    lists[1]
                ) else "shell-saves-nothing"
            if then > now:
                return present, "costs-more"
        return choice, suggestion.reason

    def compare(
        self, skills: Collection[SkillRow], choices: Mapping[str, Choice], plugins: Mapping[str, str]
    ) -> list[CostChange]:
        """Return each agent's cost now and after the choices, which are by skill id. The largest is first."""
        now = self._list_costs(skills, {}, {})
        switched = {plugin: state for plugin, state in plugins.items() if self.plugins.get(plugin) != state}
        then = self._list_costs(skills, choices, switched)
        changes: list[CostChange] = []
        for agent in sorted(agent for agent in self._lists if now[agent].total() or then[agent].total()):
            before, after = now[agent], then[agent]
            if same := next((each for each in changes if (each.before, each.after) == (before, after)), None):
                same.agents.append(title(agent))
            else:
                words = describe_change(before.total(), after.total(), self.lang)
                changes.append(CostChange([title(agent)], before, after, words))
        return sorted(changes, key=lambda change: -change.before.total())

    def _list_costs(
        self, skills: Iterable[SkillRow], choices: Mapping[str, Choice], switched: Mapping[str, str]
    ) -> dict[str, Counter[str]]:
        """Return what each agent sends after these choices, and after these plugins are switched."""
        listed = {key: each for key, each in self._listed.items() if switched.get(key) != "off"}
        kinds, decisions = {}, set()
        for skill in skills:
            key, plugin = self._real(skill.instance.path), skill.provenance.label
            if skill.instance.can_be_placed:
                choice = choices.get(skill.instance.id, Choice())
                choice = choice if choice.is_made else self.present(skill)
                listed[key] = self._entries(skill, choice)
                kinds[key] = "shells" if choice.decision == "trigger" else "entries"
                decisions.add(choice.decision)
            elif skill.instance.scope == "plugin" and plugin in switched:
                agents = [plugin.partition(":")[0]] if switched[plugin] == "on" else []
                listed[key] = self._if_linked(agents, skill.name, skill.instance.path)
        finder = finder_of(self.inputs)
        if ON_DEMAND in decisions:
            agents = [
                agent
                for agent, each in self._lists.items()
                if any(needs_finder(folder, self.inputs, self._routes) for folder in each.folders)
            ]
            listed.setdefault(
                finder.real, self._if_linked(agents, finder.name, finder.path, finder.description)
            )
        elif choices:
            listed.pop(finder.real, None)
        return {agent: self._sent_by_kind(agent, listed, kinds) for agent in self._lists}

    def _sent_by_kind(
        self, agent: str, listed: Mapping[str, Entries], kinds: Mapping[str, str]
    ) -> Counter[str]:
        """Share out what the agent sends, so that each kind shrinks alike if the list is too long."""
        by_kind: dict[str, list[Entry]] = {"entries": [], "shells": [], "managed": []}
        for key, by_agent in listed.items():
            by_kind[kinds.get(key, "managed")] += by_agent.get(agent, ())
        entries = [entry for some in by_kind.values() for entry in some]
        sent, whole = self._lists[agent].sent_tokens(entries), tokens_of(entries) or 1
        shares = Counter({kind: tokens_of(some) * sent // whole for kind, some in by_kind.items()})
        shares[max(shares, key=shares.__getitem__)] += sent - shares.total()  # what the rounding has left
        return shares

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
