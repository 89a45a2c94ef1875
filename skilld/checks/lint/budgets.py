"""Predicts, with no agent, whether an agent gets more skills or more text than it passes on to its model."""

from collections.abc import Callable, Collection, Iterator, Sequence

from skilld.agents import registry, title
from skilld.agents.context import Budget, Choices, Recipe, read_choices
from skilld.checks.discovery.expectation import Expected, name_for
from skilld.checks.discovery.premises import switches_of
from skilld.checks.discovery.targets import ProbeTarget, found_for
from skilld.checks.discovery.traits import Examined, line_of
from skilld.checks.lint.rules import Note
from skilld.reconcile.survey import Survey
from skilld.requests import RunCheck

_LONGEST_SHOWN = 10


def too_many_skills(agent: str, skills: Sequence[Expected]) -> Iterator[Note]:
    most = registry()[agent].quirks.most_skills
    if most and len(skills) > most:
        message = f"{title(agent)} loads {most} skills from a folder, and gets {len(skills):,}."
        yield _library_note(skills, "too-many-skills", message, _give_fewer(agent))


def over_budget(
    survey: Survey,
    agent: str,
    skills: Sequence[Expected],
    examine: Callable[[str], Examined],
    only_files: Collection[str] | None = None,
) -> Iterator[Note]:
    """Yield notes if the agent's list is too long: on the longest descriptions, if it sends descriptions.

    With `only_files`, it may leave out the notes on other files.
    """
    recipe = registry()[agent].recipe()
    if recipe is None or recipe.budget is None:
        return
    budget, choices = recipe.budget, read_choices(recipe.carried, survey.inputs.agents[agent].home)
    limit = budget.characters(choices)
    if only_files is not None and not any(
        each.source.file in only_files for each in _longest(budget, skills)
    ):
        return
    if list_length(survey, agent, budget, choices, skills) <= limit:  # so no file needs to be read
        return
    skills = _listed(survey, agent, skills, recipe, choices, examine)
    length = list_length(survey, agent, budget, choices, skills)
    if length <= limit or not skills:
        return
    effect = f"{title(agent)}'s list has about {length:,} characters, and past {limit:,} {budget.past_it}."
    if not budget.sends_descriptions(choices):
        yield _library_note(skills, "over-budget", effect, _give_fewer(agent))
        return
    longest = _longest(budget, skills)
    for source in (each.source for each in longest):
        size = f"This description has {len(source.description):,} characters, and is among the longest."
        yield Note(
            skill=source.name,
            path=source.file,
            line=line_of(examine(source.path).front, "description"),
            rule="over-budget",
            message=f"{size} {effect}",
            remedy=f"{budget.to_do}, or see which skills lose:  {RunCheck('context', agent)}",
        )


def list_length(
    survey: Survey, agent: str, budget: Budget, choices: Choices, skills: Sequence[Expected]
) -> int:
    """Return how many characters the agent's list would have with no limit, its own and found skills too."""
    entries = [(name_for(agent, each), each.source.description, each.path) for each in skills]
    entries += ((each.name, each.description, each.path) for each in found_for(survey, ProbeTarget(agent)))
    most = budget.most_description(choices) if budget.sends_descriptions(choices) else 0
    texts = (budget.entry(name, description[:most], path) for name, description, path in entries)
    return budget.own(choices) + sum(map(budget.length, texts))


def _listed(
    survey: Survey,
    agent: str,
    skills: Sequence[Expected],
    recipe: Recipe,
    choices: Choices,
    examine: Callable[[str], Examined],
) -> list[Expected]:
    """Return the skills that the agent lists: those that it loads, and that are not kept from the model."""
    if recipe.withheld_by(choices):
        return []
    quirks, switches = registry()[agent].quirks, switches_of(survey, ProbeTarget(agent))
    unlisted = {*recipe.leaves_out, *quirks.refuses, *quirks.hides}
    return [
        each
        for each in skills
        if not switches.off(each) and unlisted.isdisjoint(examine(each.source.path).traits)
    ]


def _longest(budget: Budget, skills: Sequence[Expected]) -> list[Expected]:
    at_risk = (each for each in skills if budget.is_at_risk(each.source.description))
    return sorted(at_risk, key=lambda each: -len(each.source.description))[:_LONGEST_SHOWN]


def _library_note(skills: Sequence[Expected], rule: str, message: str, remedy: str) -> Note:
    return Note(skill="", path=skills[0].source.root.path, line=0, rule=rule, message=message, remedy=remedy)


def _give_fewer(agent: str) -> str:
    return f'Disable some, or give them:  skip_agents = ["{agent}"]'
