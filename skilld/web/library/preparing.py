"""Works out each change that the user sees before agreeing to it, and how it is then carried out."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from skilld.actions.batches import propose_for_each
from skilld.actions.operations import commit
from skilld.actions.restore import restore, restore_lost
from skilld.actions.selecting import Selected, Selection
from skilld.actions.switching import no_source_error
from skilld.catalog import Source
from skilld.engine.store import Store
from skilld.library import adoption, authoring, journal, resolving, undoing
from skilld.library.in_use import in_use_warnings
from skilld.library.name_clashes import name_clashes
from skilld.library.operation import LibraryContext, Operation
from skilld.library.resolving import Keep
from skilld.problems import InputError
from skilld.text import some_of
from skilld.web.library import editing, sources, updates
from skilld.web.library.results import Result, surprises
from skilld.web.library.skills import effective_source, id_of, skills_by_id
from skilld.web.server import Fields

_PAST_TENSE = {
    "add": "Added",
    "edit": "Saved",
    "delete": "Deleted",
    "adopt": "Adopted",
    "resolve": "Settled the copies of",
    "restore": "Restored",
    "install": "Installed",
    "update": "Updated",
    "pin": "Pinned",
    "unpin": "Unpinned",
    "follow-lock": "Followed the lock file for",
}
_MAY_CLASH = ("add", "edit", "restore", "install", "update", "follow-lock")


class Prepared(NamedTuple):
    """A change that waits for a yes."""

    proposal: Operation  # what the user sees
    carry_out: Callable[[], Result] | None  # None if there is nothing to do
    warnings: tuple[str, ...] = ()
    is_final: bool = False  # Undo cannot take it back


def prepare_library_command(store: Store, context: LibraryContext, fields: Fields) -> Prepared:
    action = fields.text("action")
    if action == "undo":
        proposal = undoing.undo(context)
        entry = next(each for each in journal.entries(context.places.trash) if each.id == proposal.undoes)
        return prepare_proposal(store, proposal, f"Took back “{entry.command}”.")
    if action not in _PAST_TENSE:
        raise InputError("bad-request", action, f"There is no action called {action}.", "Reload the page.")
    afterwards = None
    if action == "install":
        proposal, afterwards = sources.propose_install(store, context, fields)
    elif action == "update":
        proposal, afterwards = updates.propose_update(store, context, fields)
    else:
        proposal = _proposal(store, context, action, fields)
    prepared = prepare_proposal(
        store, proposal, f"{_PAST_TENSE[action]} {some_of(proposal.names)}.", afterwards
    )
    return (
        prepared._replace(warnings=(*name_clashes(context, proposal), *prepared.warnings))
        if action in _MAY_CLASH
        else prepared
    )


def prepare_proposal(
    store: Store, proposal: Operation, summary: str, afterwards: sources.Afterwards | None = None
) -> Prepared:
    def carry_out() -> Result:
        applied = commit(store, proposal)
        if afterwards:
            afterwards()
        if not applied.changed:
            return Result("Another command has just done the same, so nothing was changed.")
        warnings = surprises(applied.outcome, applied.problems_before, proposal.names)
        if skipped := [name for name, _ in proposal.skipped]:
            warnings.insert(0, f"Left as it was: {some_of(skipped)}.")
        source = effective_source(applied.outcome.survey, proposal.names[0]) if proposal.names else None
        return Result(summary, warnings, id_of(source.path) if source and len(proposal.names) == 1 else None)

    warnings = (*proposal.warnings, *in_use_warnings(proposal))
    return Prepared(proposal, carry_out if proposal.changes_something else None, warnings)


def _proposal(store: Store, context: LibraryContext, action: str, fields: Fields) -> Operation:
    match action:
        case "add":
            return editing.propose_add(context, fields)
        case "edit":
            return editing.propose_edit(context, fields)
        case "restore" if fields.flag("lost"):
            return restore_lost(store, context)
        case "restore":
            version = fields.number("version") if fields.optional("version") else None
            return restore(store, context, [fields.text("name")], version, at=None)
        case "pin" | "unpin":
            return updates.propose_pinning(context, fields.texts("names"), pinned=action == "pin")
        case "follow-lock":
            return updates.propose_following_lock(store, context, fields)
        case "adopt" if not (fields.texts("ids") or fields.optional("name")):
            return adoption.adopt_all(context, adoption.Choices(fields.texts_by_name("chosen")))
    selection = _selection(context, fields)
    propose_one = {"delete": _delete, "adopt": _adopt, "resolve": _resolve}[action]
    return propose_for_each(action, selection, partial(propose_one, context, fields, selection.is_one_name))


def _selection(context: LibraryContext, fields: Fields) -> Selection:
    """Return the skills in `ids`, each with its own source, or else the one that is given by `name`."""
    ids, skills = fields.texts("ids"), skills_by_id(context.survey)
    if not ids:
        return Selection([Selected(fields.text("name"))], [], is_one_name=True)
    failures = [(each, no_source_error(each)) for each in ids if each not in skills]
    present = [skills[each] for each in ids if each in skills]
    if not present:
        raise failures[0][1]
    selected = [Selected(each.name, each if isinstance(each, Source) else None) for each in present]
    return Selection(list(dict.fromkeys(selected)), failures, is_one_name=len(ids) == 1)


def _chosen_path(fields: Fields, is_alone: bool, skill: Selected) -> str | None:
    """Return the copy that the user has chosen. A skill may have been asked for by its folder's name."""
    chosen = fields.texts_by_name("chosen")
    return next(iter(chosen.values()), None) if is_alone else chosen.get(skill.name)


def _delete(context: LibraryContext, fields: Fields, _: bool, skill: Selected) -> Operation:
    return authoring.delete(
        context, skill.name, skill.source.path if skill.source else fields.optional("path")
    )


def _adopt(context: LibraryContext, fields: Fields, is_alone: bool, skill: Selected) -> Operation:
    chosen = _chosen_path(fields, is_alone, skill)
    # Unless it is told which, `adopt` takes the source that the agents get.
    if not chosen and skill.source and skill.source != effective_source(context.survey, skill.name):
        chosen = skill.source.path
    return adoption.adopt(context, skill.name, chosen=chosen)


def _resolve(context: LibraryContext, fields: Fields, is_alone: bool, skill: Selected) -> Operation:
    chosen = _chosen_path(fields, is_alone, skill)
    if any(entry.source.path == chosen for entry in context.catalog.called(skill.name)):
        return resolving.resolve(context, skill.name, Keep.LIBRARY)
    keep = next((each for each in Keep if each == fields.optional("keep")), None)
    return resolving.resolve(context, skill.name, keep, chosen)
