"""Lints the library as a whole: each skill, its links, the agents' budgets and the config's filters."""

import os
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import partial

from skilld.agents import registry, title
from skilld.agents.quirks import Trait
from skilld.base.hanging import RemoteMounts
from skilld.base.paths import PROJECT_FOLDERS
from skilld.base.requests import Fit
from skilld.base.text import did_you_mean
from skilld.checks.discovery.expectation import Expected, expected_skills, longest_at_risk
from skilld.checks.discovery.targets import ProbeTarget
from skilld.checks.discovery.traits import Examined, examining_once, line_of, remedy_for
from skilld.checks.lint.lists import PredictedList
from skilld.checks.lint.rules import Note, lint_skill, misnamed_files
from skilld.config.policy import Verdict
from skilld.links.placement import Where
from skilld.links.survey import Survey
from skilld.skills import Source, State

_LONGEST_SHOWN = 10


def too_many_skills(agent: str, skills: Sequence[Expected]) -> Iterator[Note]:
    most = registry()[agent].quirks.most_skills
    if most and len(skills) > most:
        message = f"{title(agent)} loads {most} skills from a folder, and gets {len(skills):,}."
        yield _too_many(skills, "too-many-skills", message)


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
    recipe = registry()[agent].recipe
    if recipe is None or (budget := recipe.budget) is None:
        return
    longest_files = {source.file for source in longest_at_risk(budget, skills)[:_LONGEST_SHOWN]}
    if only_files is not None and longest_files.isdisjoint(only_files):
        return
    listed = PredictedList(survey, agent, skills, examine)
    length, limit, skills = listed.length, listed.limit, listed.skills
    if length <= limit or not skills:
        return
    effect = f"{title(agent)}'s list has about {length:,} characters, and past {limit:,} {budget.past_it}."
    if not (listed.sends_descriptions and longest_at_risk(budget, skills)):
        yield _too_many(skills, "over-budget", effect)
        return
    for source in longest_at_risk(budget, skills)[:_LONGEST_SHOWN]:
        size = f"This description has {len(source.description):,} characters, and is among the longest."
        put = "Put" if source.root.plugin else f"{budget.to_do}, or put"
        yield Note(
            skill=source.name,
            path=source.file,
            line=line_of(examine(source.path).front, "description"),
            rule="over-budget",
            message=f"{size} {effect}",
            remedy=f"{put} some skills on demand:  {Fit()}",
        )


def _too_many(skills: Sequence[Expected], rule: str, message: str) -> Note:
    return Note(0, rule, message, f"Put some on demand:  {Fit()}", skills[0].source.root.path)


def lint(survey: Survey, sources: Collection[Source] | None = None) -> list[Note]:
    """Lint the given sources, or the whole library, and mark the notes that are dismissed."""
    policy = survey.inputs.policy
    return [
        note._replace(dismissed=policy.dismisses(note.rule, note.skill)).masked(survey.inputs.config)
        for note in _notes(survey, sources)
    ]


def _notes(survey: Survey, sources: Collection[Source] | None) -> list[Note]:
    expected = {agent: expected_skills(survey, ProbeTarget(agent)) for agent in survey.inputs.agents}
    route_traits = _refused_route_traits(expected)
    notes: list[Note] = []
    for source in survey.sources.effective if sources is None else sources:
        exists = partial(_may_exist, survey.mounts, source.path)
        folders = (
            PROJECT_FOLDERS if survey.placements.of(source).where is Where.PROJECTS else survey.skills_folders
        )
        found = lint_skill(
            source.name, source.path, exists, route_traits.get(source.path, ()), skills_folders=folders
        )
        notes += (note._replace(remedy=str(remedy_for(source, note.remedy))) for note in found)
    budget_notes: list[Note] = []
    files = None if sources is None else {source.file for source in sources}
    examine_once = examining_once()
    for agent, skills in expected.items():
        budget_notes += (
            *too_many_skills(agent, skills),
            *over_budget(survey, agent, skills, examine_once, files),
        )
    if files is not None:
        return notes + [note for note in budget_notes if note.path in files]
    return [
        *misnamed_files(folder for scan in survey.scans for folder in scan.categories),
        *notes,
        *budget_notes,
        *_idle_filters(survey, expected),
    ]


def _may_exist(mounts: RemoteMounts, folder: str, relative: str) -> bool:
    """Tell whether a skill has this file. A path into a mount that hangs is not known to be broken."""
    path = f"{folder}/{relative}"
    return bool(mounts.hung_on_way_to(path)) or os.path.exists(path)


def _refused_route_traits(expected: Mapping[str, list[Expected]]) -> dict[str, set[Trait]]:
    """Return, by a source's path, what makes some agent refuse the path by which it reaches the skill."""
    traits: dict[str, set[Trait]] = {}
    for agent, skills in expected.items():
        for skill in skills:
            refused = set(skill.route_traits).intersection(registry()[agent].quirks.refuses)
            traits.setdefault(skill.source.path, set()).update(refused)
    return traits


def _idle_filters(survey: Survey, expected: Mapping[str, list[Expected]]) -> Iterator[Note]:
    """Yield a note for each `[skills.NAME]` table that names no skill, or leaves it with no agent.

    These are notes and not problems, as one config may serve machines with other skills and agents.
    """
    names = [entry.source.name for entry in survey.sources.entries]
    linked = {source.path for links in survey.layout.links.values() for source in links.values()}
    linked |= {skill.source.path for skills in expected.values() for skill in skills}
    linked |= {path for path, placement in survey.placements.special.items() if placement.off}
    renamed = survey.inputs.policy.renamed
    new_names = {old: new for old, new, verdict in renamed if verdict is not Verdict.DIFFERENT}
    for name, agent_filter in survey.inputs.config.filters.items():
        entries = survey.sources.called(name)
        if not entries and name in new_names:
            message = f"[skills.{name}] holds for {new_names[name]}, which had that name."
            remedy = f"Rename the table to [skills.{new_names[name]}]."
        elif not entries:
            message, remedy = f"[skills.{name}] names no skill.", did_you_mean(name, names, "Remove it.")
        elif any(each.state is State.EFFECTIVE and each.source.path not in linked for each in entries):
            message, remedy = (
                f"{name} is {agent_filter}, so no agent here gets it.",
                "Add one of those to `agents`.",
            )
        else:
            continue
        yield Note(
            skill=name,
            path=survey.inputs.places.config,
            line=0,
            rule="idle-filter",
            message=message,
            remedy=remedy,
        )
