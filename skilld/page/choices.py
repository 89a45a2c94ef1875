"""Answers the requests that change a choice at once, and words what a change has really done."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from skilld.agents import title
from skilld.base.paths import tilde
from skilld.base.problems import Problem, Severity, undismissed
from skilld.base.requests import AddToSet, Disable, Dismiss, Enable, RemoveFromSet, UseSets
from skilld.base.text import join_words, some_of
from skilld.choices import sets, switching
from skilld.choices.dismissing import change_dismissals, without_mark
from skilld.choices.plugins import kept_lines, plugin_lines
from skilld.links.inputs import load_inputs
from skilld.links.passes import Outcome
from skilld.links.store import Store
from skilld.links.survey import Survey
from skilld.operations.committing import Committed
from skilld.operations.operation import Operation
from skilld.page.problems import not_for_the_page
from skilld.page.skills import effective_source
from skilld.skills.dismissals import concerns
from skilld.web.server import Fields

_MOST_WARNINGS = 3
_KEEPS_FROM_AN_AGENT = ("conflict", "still-visible")


class Result(NamedTuple):
    """The fields are the keys of the answer to a change."""

    summary: str
    warnings: Sequence[str] = ()  # why the agents may not have what the user expects
    skill: str | None = None  # the id of the source that the agents now get, after a change to one skill


class Prepared(NamedTuple):
    """A change that waits for a yes."""

    proposal: Operation  # what the user sees
    carry_out: Callable[[], Result] | None  # None if there is nothing to do
    warnings: tuple[str, ...] = ()
    is_final: bool = False  # Undo cannot take it back


def surprises(outcome: Outcome, problems_before: Sequence[Problem], names: Sequence[str]) -> list[str]:
    """Return the problems that a change has caused, and whatever keeps it from reaching the agents."""
    known = {(each.key, each.message) for each in problems_before}
    sources = outcome.survey.sources

    def matters(problem: Problem) -> bool:
        if (problem.key, problem.message) not in known:
            return True
        is_in_the_way = problem.severity is Severity.ERROR or problem.code in _KEEPS_FROM_AN_AGENT
        return is_in_the_way and any(concerns(problem, name, sources) for name in names)

    messages = [problem.message for problem in undismissed(outcome.problems) if matters(problem)]
    if len(messages) > _MOST_WARNINGS:
        messages[_MOST_WARNINGS:] = [f"The overview lists {len(messages) - _MOST_WARNINGS:,} more."]
    return [*outcome.survey.off_sentences(names), *messages]


class Chosen(NamedTuple):
    change: Committed
    summary: str
    names: Sequence[str] = ()  # the skills that it is about


def choose(store: Store, fields: Fields) -> dict[str, object]:
    """Make the choice that the request asks for, and say what it did."""
    match request := fields.request():
        case Enable() | Disable():
            change, summary, names = _switch(store, request)
        case Dismiss():
            change, summary, names = _dismiss(store, request)
        case AddToSet():
            change, summary, names = _add_to_set(store, request)
        case RemoveFromSet():
            change, names = sets.remove_from_set(store, request), ()
            summary = (
                f"Removed {f'{some_of(request.names)} from ' if request.names else ''}the set {request.set}."
            )
        case UseSets(project=False):
            change, summary, names = _use_sets(store, request)
        case _:
            raise not_for_the_page(request)
    explains_itself = isinstance(request, Enable) and request.on_demand  # a manual skill stays listed
    result = Result(
        summary if change.changed or explains_itself else "Nothing was changed, as it was so already.",
        surprises(change.outcome, change.problems_before, names),
    )
    return {"changed": change.changed, **result._asdict()}


def _switch(store: Store, request: Enable | Disable) -> Chosen:
    switched, is_on = switching.switch(store, request), isinstance(request, Enable)
    if switched.plugins:
        return Chosen(
            switched.change,
            " ".join(plugin_lines(switched.change.outcome.survey, switched.plugins)),
            switched.names,
        )
    if isinstance(request, Enable) and request.on_demand:
        return Chosen(switched.change, " ".join(switching.on_demand_lines(switched)), switched.names)
    survey, names = switched.change.outcome.survey, switched.names
    done = f"{'Enabled' if is_on else 'Disabled'} {some_of(names)}"
    if request.agents:
        sentences = [f"{done} for {join_words(map(title, request.agents))}."]
        sentences += () if is_on else kept_lines(survey, names, request.agents)
    else:
        sentences = [f"{done}.", *_who_has_the_names(survey, names, is_on)]
    return Chosen(switched.change, " ".join(sentences), switched.names)


def _dismiss(store: Store, request: Dismiss) -> Chosen:
    change, names, _ = change_dismissals(store, request)
    what = f"{request.code} for {some_of(list(map(without_mark, names))) or 'every skill'}"
    return Chosen(change, f"{what} is reported again." if request.undo else f"Dismissed {what}.")


def _add_to_set(store: Store, request: AddToSet) -> Chosen:
    change, name = sets.add_to_set(store, request), request.set.casefold()
    selectable = change.outcome.survey.selectable
    added = [each for each in request.names if selectable.matching(each)] or request.names
    members = [match.source.name for match in selectable.members(name)]
    return Chosen(change, f"Added {some_of(added)} to the set {name}.", members)


def _use_sets(store: Store, request: UseSets) -> Chosen:
    before = load_inputs(store).machine
    change = sets.use_sets(store, request)
    inputs = change.outcome.survey.inputs
    sentences = (
        f"The set {name} is {'off' if before.uses_set(name) else 'on'} here."
        for name in inputs.policy.sets
        if before.uses_set(name) != inputs.machine.uses_set(name)
    )
    return Chosen(change, " ".join(sentences) or "The same sets are in use.")


def _who_has_the_names(survey: Survey, names: Sequence[str], on: bool) -> Iterator[str]:
    """Say what the agents have now, for the names that more than one skill has."""
    shared = [name for name in names if len(survey.sources.called(name)) > 1]
    if winners := [tilde(source.path) for name in shared if (source := effective_source(survey, name))]:
        yield f"The agents get {some_of(winners)}."
    found = [tilde(each.path) for name in names for each in survey.found_called(name)]
    if found and not on:
        yield f"What lies in an agent's own folder stays: {some_of(found)}."
    if not on:
        yield from kept_lines(survey, names, ())
