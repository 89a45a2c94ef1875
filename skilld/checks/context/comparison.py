"""Finds each skill in the list that an agent sent, and tells how much of its description is there."""

import html
from collections.abc import Sequence

from skilld.agents.context.recipe import Recipe, SkillList
from skilld.agents.model import Agent
from skilld.checks.context.results import Shown, SkillShown
from skilld.checks.discovery.expectation import AgentSwitches, Expected, name_for
from skilld.checks.discovery.traits import CAUSE_AND_REMEDY, examine
from skilld.system.paths import tilde

_LEAST_CUT = 4  # fewer letters in common are chance, as with the text that follows an entry
_LONGEST_ESCAPE = len("&quot;")
_SWITCHED_ON = ("allow", "ask")  # OpenCode's words; these do not change the list


def compare(
    agent: Agent, recipe: Recipe, listed: SkillList, wanted: Sequence[Expected], switches: AgentSwitches
) -> dict[str, SkillShown]:
    """Return what the list shows of each wanted skill, by the path of its source."""
    descriptions: dict[str, list[str]] = {}
    for entry in listed.entries:
        descriptions.setdefault(_plain_name(entry.name), []).append(entry.description)
    skills = {}
    for expected in wanted:
        source = expected.source
        # Without its link, an entry of that name is another skill's.
        sent = [] if expected.fault else descriptions.get(_plain_name(name_for(agent.name, expected)), [])
        amounts = [_how_much(source.description, each) for each in sent]
        shown = next((each for each in Shown if each in amounts), Shown.ABSENT)
        cause = ("", False) if shown is Shown.FULL else _cause(agent, recipe, expected, switches, shown)
        skills[source.path] = SkillShown(source.name, shown, *cause)
    return skills


def _plain_name(name: str) -> str:
    """Return the name as Copilot lists it, with hyphens for spaces."""
    return "-".join(name.split())


def _how_much(description: str, sent: str) -> Shown:
    """Compare only letters and digits, as agents change the spaces, the quotes and the escapes."""
    whole, sent = _letters(description), _letters(sent[: _LONGEST_ESCAPE * len(description) + 80])
    if not sent:
        return Shown.NAME
    if sent.startswith(whole):
        return Shown.FULL
    return Shown.CUT if sent.startswith(whole[:_LEAST_CUT]) else Shown.NAME


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, html.unescape(text)))


def _cause(
    agent: Agent, recipe: Recipe, expected: Expected, switches: AgentSwitches, shown: Shown
) -> tuple[str, bool]:
    """Return why this skill is not shown in full, and whether that is to be expected.

    There is no reason if the cause lies with the whole list, as with a budget.
    """
    switch = switches.switch_for(expected)
    if switch and switch.state not in _SWITCHED_ON:
        return f"it is set to {switch.state} under {switch.key} in {tilde(switch.file)}", True
    if expected.fault:
        return f"its link is not in place ({expected.fault})", False
    traits = expected.traits()
    for trait in traits:
        if trait in (*agent.quirks.refuses, *agent.quirks.hides):
            return CAUSE_AND_REMEDY[trait][0], False
    if shown is Shown.ABSENT and not traits.keys().isdisjoint(recipe.leaves_out):
        return "its frontmatter keeps it out of the list", True
    if shown is Shown.ABSENT and recipe.has_requirements(examine(expected.source.path).text):
        return "it asks for a program, a key or a setting that the scratch home may lack", True
    return "", False
