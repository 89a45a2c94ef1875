"""Says why a model got less than the whole list, and what its user can do about that."""

from collections.abc import Iterable, Sequence

from skilld.agents.context import Choices, Recipe, SkillList
from skilld.catalog import Source
from skilld.checks.context.results import Shown, SkillShown
from skilld.requests import Command, RunCheck
from skilld.text import join_words

_LONGEST_SHOWN = 3


def advice_for(
    agent: str,
    recipe: Recipe,
    choices: Choices,
    listed: SkillList,
    skills: Iterable[SkillShown],
    sources: Sequence[Source],
) -> list[str]:
    """Return sentences about the skills that lost something, and have no reason of their own."""
    losses = {skill.shown for skill in skills if not skill.reason} - {Shown.FULL}
    budget, advice = recipe.budget, []
    sends_descriptions = budget is None or budget.sends_descriptions(choices)
    if not sends_descriptions and Shown.NAME in losses:
        advice.append(recipe.names_only)
        losses.remove(Shown.NAME)
    if not losses:
        return advice
    if budget is None or budget.length(listed.text) < budget.characters(choices) / 2:
        command = RunCheck("discovery", agent)
        return [*advice, f"Its list seems to have room. See whether it loads these skills:  {command}"]
    advice.append(
        f"Its list may have about {budget.characters(choices):,} characters. Past that, {budget.past_it}."
    )
    if sends_descriptions:
        counted = [source for source in sources if budget.is_at_risk(source.description)]
        longest = sorted(counted, key=lambda source: -len(source.description))[:_LONGEST_SHOWN]
        if longest:
            names = join_words(f"{source.name} ({len(source.description):,})" for source in longest)
            advice.append(f"{budget.to_do}: {names}.")
    if budget.setting:
        advice.append(f"To allow more, {budget.setting}.")
    sets, slimming = Command("set --help"), Command("slim audit")
    return [*advice, f"Or give it fewer skills, with sets or slimming:  {sets}    {slimming}"]
