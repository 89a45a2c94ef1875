"""Finds each skill in the list that an agent sent, and says why that has less than all."""

import html
import os
from collections.abc import Iterable, Iterator, Sequence

from skilld.agents.context import Recipe, SkillList
from skilld.agents.model import Agent
from skilld.agents.quirks import Trait
from skilld.agents.settings import Choices
from skilld.base.paths import tilde
from skilld.base.requests import Fit, RunCheck
from skilld.base.text import join_words
from skilld.checks.context.results import Shown, SkillShown
from skilld.checks.discovery.expectation import AgentSwitches, Expected, longest_at_risk
from skilld.checks.discovery.traits import CAUSE_AND_REMEDY, examine
from skilld.skills import Found
from skilld.skills.manual import CODEX_POLICY_FILE

_LONGEST_SHOWN = 3
_LEAST_CUT = 4  # fewer letters in common are chance, as with the text that follows an entry
_LONGEST_ESCAPE = len("&quot;")
_SWITCHED_ON = ("on", "allow", "ask")  # the last two are OpenCode's words; none changes the list


class ListComparer:
    """Holds the list that one agent sent, indexed by name, to look up the skills in it."""

    def __init__(
        self, agent: Agent, recipe: Recipe, listed: SkillList, choices: Choices, switches: AgentSwitches
    ) -> None:
        self._agent = agent
        self._recipe = recipe
        self._list = listed.text
        self._choices = choices
        self._switches = switches
        self._descriptions: dict[str, list[str]] = {}
        for entry in listed.entries:
            self._descriptions.setdefault(_plain_name(entry.name), []).append(entry.description)

    def of_library_skill(self, expected: Expected) -> SkillShown:
        """Return what the list shows of a skill of the library, and why that is not all of it."""
        description = _description_in_place(expected)
        # If the skill is not in its place, an entry of that name is another skill's.
        shown = Shown.ABSENT if description is None else self._shown(expected.name, description)
        cause = ("", False) if shown is Shown.FULL else self._cause(expected, shown)
        return SkillShown(expected.source.name, shown, *cause)

    def of_found_skill(self, found: Found) -> SkillShown:
        """Return what the list shows of a skill that somebody else put in the agent's folders."""
        name = os.path.basename(found.path) if self._agent.known_by_link else found.name
        return SkillShown(found.name, self._shown(name, found.description))

    def advice(self, skills: Iterable[SkillShown], wanted: Sequence[Expected]) -> Iterator[str]:
        """Yield sentences about the skills that lost something, and have no reason of their own."""
        losses = {skill.shown for skill in skills if not skill.reason} - {Shown.FULL}
        budget, choices = self._recipe.budget, self._choices
        sends_descriptions = budget is None or budget.sends_descriptions(choices)
        if not sends_descriptions and Shown.NAME in losses:
            yield self._recipe.names_only
            losses.remove(Shown.NAME)
        if not losses:
            return
        if budget is None or budget.length(self._list) < (limit := budget.characters(choices)) / 2:
            command = RunCheck("discovery", self._agent.name)
            yield f"Its list seems to have room. See whether it loads these skills:  {command}"
            return
        yield f"Its list may have about {limit:,} characters. Past that, {budget.past_it}."
        if sends_descriptions and (longest := longest_at_risk(budget, wanted)[:_LONGEST_SHOWN]):
            names = join_words(f"{source.name} ({len(source.description):,})" for source in longest)
            yield f"{budget.to_do}: {names}."
        if budget.setting:
            yield f"To allow more, {budget.setting}."
        yield f"Or keep listed what fits, and put the rest on demand:  {Fit()}"

    def _shown(self, name: str, description: str) -> Shown:
        """Return the most that any entry of this name has of the description."""
        amounts = [_how_much(description, sent) for sent in self._descriptions.get(_plain_name(name), ())]
        return next((shown for shown in Shown if shown in amounts), Shown.ABSENT)

    def _cause(self, expected: Expected, shown: Shown) -> tuple[str, bool]:
        """Return why this skill is not shown in full, and whether that is to be expected.

        There is no reason if the cause lies with the whole list, as with a budget.
        """
        agent, recipe = self._agent, self._recipe
        switch = self._switches.switch_for(expected)
        if switch and switch.state not in _SWITCHED_ON:
            return f"it is set to {switch.state} under {switch.key} in {tilde(switch.file)}", True
        if shown is Shown.ABSENT and (key := recipe.withheld_by(self._choices)):
            return f"`{key}` in the agent's settings keeps it out of the list", True
        if _description_in_place(expected) is None:
            kind = "copy" if expected.is_copy else "link"
            return f"its {kind} is not in place ({expected.fault})", False
        traits = expected.traits()
        for trait in traits:
            if trait in (*agent.quirks.refuses, *agent.quirks.hides):
                return CAUSE_AND_REMEDY[trait][0], False
        if shown is Shown.ABSENT and (chosen := traits.keys() & recipe.leaves_out):
            place = CODEX_POLICY_FILE if Trait.MANUAL_IN_CODEX in chosen else "frontmatter"
            return f"its {place} keeps it out of the list", True
        if shown is Shown.ABSENT and recipe.has_requirements(examine(expected.source.path).text):
            return "it asks for a program, a key or a setting that the scratch home may lack", True
        most = recipe.budget.most_description(self._choices) if recipe.budget else None
        if shown is Shown.CUT and most and len(expected.source.description) > most:
            return f"its description has more than {most:,} characters", False
        return "", False


def _description_in_place(expected: Expected) -> str | None:
    """Return the description that the agent can read, or None if the skill is not in its folder.

    The agent loads a copy that was edited or is behind its source, so then that copy's description counts.
    """
    if not expected.fault:
        return expected.source.description
    if expected.is_edited_copy or (expected.is_copy and expected.fault == "pending"):
        return examine(expected.path).front.text("description") or None
    return None


def _plain_name(name: str) -> str:
    """Return the name as Copilot lists it, with hyphens for spaces."""
    return "-".join(name.split())


def _how_much(description: str, sent: str) -> Shown:
    """Compare only letters and digits, as agents change the spaces, the quotes and the escapes."""
    if not sent:
        return Shown.NAME
    whole, sent = _letters(description), _letters(sent[: _LONGEST_ESCAPE * len(description) + 80])
    if sent.startswith(whole):
        return Shown.FULL
    return Shown.CUT if sent.startswith(whole[:_LEAST_CUT]) else Shown.NAME


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, html.unescape(text)))
