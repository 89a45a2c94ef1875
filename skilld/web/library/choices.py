"""Answers the requests that change a choice at once: switching skills, dismissing, and the sets."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from skilld.actions import sets, switching
from skilld.actions.dismiss import change_dismissals, without_mark
from skilld.actions.operations import Committed
from skilld.engine.inputs import load_inputs
from skilld.engine.store import Store
from skilld.reconcile.survey import Survey
from skilld.requests import Disable, Enable
from skilld.system.paths import tilde
from skilld.text import some_of
from skilld.web.library.results import Result, surprises
from skilld.web.library.skills import effective_source
from skilld.web.server import Fields


class Chosen(NamedTuple):
    change: Committed
    summary: str
    names: Sequence[str] = ()  # the skills that it is about


def answer(choose: Callable[[Store, Fields], Chosen], store: Store, fields: Fields) -> dict[str, object]:
    """Make one of the choices below, and say what it did."""
    change, summary, names = choose(store, fields)
    result = Result(
        summary if change.changed else "Nothing was changed, as it was so already.",
        surprises(change.outcome, change.problems_before, names),
    )
    return {"changed": change.changed, **result._asdict()}


def switch(store: Store, fields: Fields) -> Chosen:
    """Enable or disable the sources at `paths`, or else a `name` as the commands do."""
    if paths := fields.texts("paths"):
        on = fields.flag("on")
        switched = switching.switch_sources(store, paths, on, fields.flag("whole_names"))
    else:
        request = fields.request()
        assert isinstance(request, Enable | Disable)
        on = isinstance(request, Enable)
        switched = (switching.enable if on else switching.disable)(store, request.names, request.root)
    names = list(dict.fromkeys(name for name, _ in switched.skills))
    sentences = [
        f"{'Enabled' if on else 'Disabled'} {some_of(names)}.",
        *_who_has_the_names(switched.change.outcome.survey, names, on),
    ]
    return Chosen(switched.change, " ".join(sentences), names)


def dismiss(store: Store, fields: Fields) -> Chosen:
    code, name, take_back = fields.text("code"), fields.optional("name"), fields.flag("take_back")
    change = change_dismissals(store, code, [name] if name else [], take_back).change
    what = f"{code} for {without_mark(name) if name else 'every skill'}"
    if take_back:
        return Chosen(change, f"{what} is reported again.")
    return Chosen(change, f"Dismissed {what}.")


def add_to_set(store: Store, fields: Fields) -> Chosen:
    name, selectors = fields.text("set"), fields.texts("selectors") or [fields.text("selector")]
    change = sets.add_to_set(store, name, selectors)
    survey = change.outcome.survey
    added = [each for each in selectors if survey.selectable.matching(each)] or selectors
    members = [match.source.name for match in survey.selectable.members(name.casefold())]
    what = f"{some_of(added)} to the set {name.casefold()}"
    return Chosen(change, f"Added {what}.", members)


def remove_from_set(store: Store, fields: Fields) -> Chosen:
    name, selectors = fields.text("set"), fields.texts("selectors")
    change = sets.remove_from_set(store, name, selectors)
    what = f"{some_of(selectors)} from the set {name}" if selectors else f"the set {name}"
    return Chosen(change, f"Removed {what}.")


def use_set(store: Store, fields: Fields) -> Chosen:
    """Switch one set on or off on this machine. Once all are on, later sets will be on too."""
    name, on, inputs = fields.text("set"), fields.flag("on"), load_inputs(store)
    in_use = set(filter(inputs.machine.uses_set, inputs.policy.sets))
    in_use = in_use | {name} if on else in_use - {name}
    change = sets.use_sets(store, None if in_use == set(inputs.policy.sets) else sorted(in_use))
    word = "on" if on else "off"
    return Chosen(change, f"The set {name} is {word} here.")


def _who_has_the_names(survey: Survey, names: Sequence[str], on: bool) -> Iterator[str]:
    """Say what the agents have now, for the names that more than one skill has."""
    shared = [name for name in names if len(survey.catalog.called(name)) > 1]
    if winners := [tilde(source.path) for name in shared if (source := effective_source(survey, name))]:
        yield f"The agents get {some_of(winners)}."
    found = [tilde(each.path) for name in names for each in survey.found_called(name)]
    if found and not on:
        yield f"What lies in an agent's own folder stays: {some_of(found)}."
