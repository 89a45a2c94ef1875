"""Says why a model got less than the whole list, and what its user can do about that."""

from collections.abc import Sequence

from skilld.agents.context.choices import read_choices
from skilld.agents.context.recipe import Recipe
from skilld.agents.model import Agent
from skilld.catalog import Source
from skilld.checks.context.results import Measurement, Shown
from skilld.reconcile.survey import Survey
from skilld.text import join_words

_LONGEST_SHOWN = 3


def advice_for(
    agent: Agent, recipe: Recipe, measurement: Measurement, sources: Sequence[Source], survey: Survey
) -> list[str]:
    """Return sentences about the skills that lost something, and have no reason of their own."""
    losses = {skill.shown for skill in measurement.skills.values() if not skill.reason} - {Shown.FULL}
    budget, advice = recipe.budget, []
    if budget is None:
        return []
    choices = read_choices(recipe.carried, survey.inputs.agents[agent.name])
    sends_descriptions = budget.sends_descriptions(choices)
    if not sends_descriptions and Shown.NAME in losses:
        advice.append(recipe.names_only)
        losses.remove(Shown.NAME)
    if not losses:
        return advice
    limit = budget.characters(choices)
    advice.append(f"Its list may have about {limit:,} characters. Past that, {budget.past_it}.")
    if recipe.most_description and Shown.CUT in losses:
        advice.append(f"It also cuts each description at {recipe.most_description:,} characters.")
    if sends_descriptions:
        counted = [source for source in sources if budget.is_at_risk(source.description)]
        longest = sorted(counted, key=lambda source: -len(source.description))[:_LONGEST_SHOWN]
        if longest:
            names = join_words(f"{source.name} ({len(source.description):,})" for source in longest)
            advice.append(f"{budget.to_do}: {names}.")
    if budget.setting:
        advice.append(f"To allow more, {budget.setting}.")
    return [
        *advice,
        "Or give it fewer skills, with sets or slimming:  skilld set --help    skilld slim audit",
    ]
