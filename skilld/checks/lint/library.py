"""Lints the library as a whole: each skill, the way to it, the agents' budgets and the config's filters."""

from collections.abc import Collection, Iterator, Mapping

from skilld.agents import registry
from skilld.agents.quirks import Trait
from skilld.catalog import Source, State
from skilld.checks.discovery.expectation import Expected
from skilld.checks.discovery.premises import expected_of
from skilld.checks.discovery.targets import ProbeTarget
from skilld.checks.lint.rules import Note, lint_skill, misnamed_files, over_budget
from skilld.reconcile.survey import Survey
from skilld.text import did_you_mean


def lint(survey: Survey, sources: Collection[Source] | None = None) -> list[Note]:
    """Lint the given sources, or the whole library, and mark the notes that are dismissed."""
    policy = survey.inputs.policy
    return [
        note._replace(dismissed=policy.dismisses(note.rule, note.skill)) for note in _notes(survey, sources)
    ]


def _notes(survey: Survey, sources: Collection[Source] | None) -> list[Note]:
    routes = {agent: expected_of(survey, ProbeTarget(agent)) for agent in survey.inputs.agents}
    of_route: dict[str, set[Trait]] = {}
    for agent, each in routes.items():
        for expected in each:
            minded = set(expected.route_traits).intersection(registry()[agent].quirks.refuses)
            of_route.setdefault(expected.source.path, set()).update(minded)
    chosen = survey.catalog.effective if sources is None else sources
    notes = [
        note
        for source in chosen
        for note in lint_skill(source.name, source.path, of_route.get(source.path, ()))
    ]
    budget = [note for agent, each in routes.items() for note in over_budget(agent, [e.source for e in each])]
    if sources is not None:
        return notes + [note for note in budget if any(note.path == source.file for source in sources)]
    return [
        *misnamed_files(each for scan in survey.scans for each in scan.categories),
        *notes,
        *budget,
        *_idle_filters(survey, routes),
    ]


def _idle_filters(survey: Survey, routes: Mapping[str, list[Expected]]) -> Iterator[Note]:
    """Notes and not problems, as one config may serve machines with other skills and agents."""
    names = [entry.source.name for entry in survey.catalog.entries]
    linked = {source.path for links in survey.layout.links.values() for source in links.values()}
    linked |= {expected.source.path for each in routes.values() for expected in each}
    for name, only in survey.inputs.config.filters.items():
        entries = survey.catalog.called(name)
        if not entries:
            message, remedy = f"[skills.{name}] names no skill.", did_you_mean(name, names, "Remove it.")
        elif any(each.state is State.EFFECTIVE and each.source.path not in linked for each in entries):
            message, remedy = f"{name} is {only}, so no agent here gets it.", "Add one of those to `agents`."
        else:
            continue
        yield Note(name, survey.inputs.places.config, 0, "idle-filter", message, remedy)
