"""Answers the requests that change a choice at once: switching skills, dismissing, and the sets."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from skilld.actions import sets, switching
from skilld.actions.dismiss import change_dismissals, without_mark
from skilld.actions.operations import Committed
from skilld.engine.inputs import load_inputs
from skilld.engine.store import Store
from skilld.reconcile.survey import Survey
from skilld.requests import AddToSet, Disable, Dismiss, Enable, RemoveFromSet, UseSets
from skilld.system.paths import tilde
from skilld.text import some_of
from skilld.web.library.problems import not_for_the_page
from skilld.web.library.results import Result, surprises
from skilld.web.library.skills import effective_source
from skilld.web.server import Fields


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
    result = Result(
        summary if change.changed else "Nothing was changed, as it was so already.",
        surprises(change.outcome, change.problems_before, names),
    )
    return {"changed": change.changed, **result._asdict()}


def _switch(store: Store, request: Enable | Disable) -> Chosen:
    switched, is_on = switching.switch(store, request), isinstance(request, Enable)
    sentences = [
        f"{'Enabled' if is_on else 'Disabled'} {some_of(switched.names)}.",
        *_who_has_the_names(switched.change.outcome.survey, switched.names, is_on),
    ]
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
    change = sets.use_sets(store, None if request.all else request.sets)
    inputs = change.outcome.survey.inputs
    sentences = (
        f"The set {name} is {'off' if before.uses_set(name) else 'on'} here."
        for name in inputs.policy.sets
        if before.uses_set(name) != inputs.machine.uses_set(name)
    )
    return Chosen(change, " ".join(sentences) or "The same sets are in use.")


def _who_has_the_names(survey: Survey, names: Sequence[str], on: bool) -> Iterator[str]:
    """Say what the agents have now, for the names that more than one skill has."""
    shared = [name for name in names if len(survey.catalog.called(name)) > 1]
    if winners := [tilde(source.path) for name in shared if (source := effective_source(survey, name))]:
        yield f"The agents get {some_of(winners)}."
    found = [tilde(each.path) for name in names for each in survey.found_called(name)]
    if found and not on:
        yield f"What lies in an agent's own folder stays: {some_of(found)}."
