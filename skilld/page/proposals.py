"""Answers the two requests of a change that needs a yes: `propose` shows it, and `confirm` makes it."""

import secrets
import threading
from contextlib import ExitStack
from functools import partial

from skilld import journal
from skilld.base.paths import tilde
from skilld.base.problems import SkilldError
from skilld.base.requests import (
    Add,
    Connect,
    ControlService,
    Disconnect,
    Edit,
    Fit,
    Install,
    RenameSkill,
    Request,
    SwitchSuggestions,
    Sync,
    Update,
    UseSets,
)
from skilld.base.text import MinorLine, printable, some_of
from skilld.library.proposing import LibraryRequest, RequestContext, User, open_context, propose
from skilld.library.updating import SkillUpdate
from skilld.links.store import Store
from skilld.operations.committing import commit, in_use_warnings, open_library
from skilld.operations.operation import DifferingCopies, Operation
from skilld.page import upkeep
from skilld.page.choices import Prepared, Result, surprises
from skilld.page.details import capability_rows
from skilld.page.editing import typed_bytes
from skilld.page.installing import merged_by_hand
from skilld.page.markdown import visible_diff
from skilld.page.problems import is_for_the_page, not_for_the_page, steps_json
from skilld.page.skills import effective_source, id_of
from skilld.web.server import Fields

_MOST_WAITING = 4
_PAST_TENSE = {
    "add": "Added",
    "edit": "Saved",
    "rename": "Renamed it to",
    "delete": "Deleted",
    "move": "Moved",
    "adopt": "Adopted",
    "resolve": "Settled the copies of",
    "restore": "Restored",
    "install": "Installed",
    "update": "Updated",
    "pin": "Pinned",
    "unpin": "Unpinned",
    "follow-lock": "Followed the lock file for",
}


class _PageUser(User):
    """Has the answers that the page has sent beside its request. It asks again with those that were open."""

    verbose = True  # the page folds what is long
    wants_diff = True
    how_to_merge = "Or decide under Updates."

    def __init__(self, fields: Fields) -> None:
        self._fields = fields
        self._kept = fields.texts_by_name("kept")
        self.seen_digest = fields.optional("digest")

    def text(self, start: bytes, request: Add | Edit) -> bytes:
        return typed_bytes(self._fields.text("text"), like=start)

    def copy_to_keep(self, differing: DifferingCopies) -> str | None:
        return self._kept.get(differing.name)

    def settle(self, update: SkillUpdate) -> SkillUpdate:
        resolved = self._fields.texts_by_name("resolved")
        return merged_by_hand(update, resolved, self._fields.text("stamp")) if resolved else update


class ProposalHandlers:
    """Keeps the last few proposals, each with the scratch folder that holds its new files."""

    def __init__(self) -> None:
        self._waiting: dict[str, tuple[Prepared, ExitStack]] = {}
        self._lock = threading.Lock()

    def close(self) -> None:
        for _, scratch in self._waiting.values():
            scratch.close()

    def propose(self, store: Store, fields: Fields) -> dict[str, object]:
        request = fields.request()
        with ExitStack() as scratch:
            prepared = _prepare(store, request, fields, scratch)
            key = self._keep(prepared, scratch.pop_all()) if prepared.carry_out else None
        return {"id": key, "kind": _kind(request), **_as_json(prepared)}

    def _keep(self, prepared: Prepared, scratch: ExitStack) -> str:
        key = secrets.token_hex(8)
        with self._lock:
            self._waiting[key] = prepared, scratch
            if len(self._waiting) > _MOST_WAITING:
                _, oldest_scratch = self._waiting.pop(next(iter(self._waiting)))
                oldest_scratch.close()
        return key

    def confirm(self, _: Store, fields: Fields) -> dict[str, object]:
        with self._lock:
            waiting = self._waiting.pop(fields.text("id"), None)
        if waiting is None:
            raise SkilldError("expired", "proposal", "That proposal is no longer open.", "Start again.")
        prepared, scratch = waiting
        assert prepared.carry_out is not None
        with scratch:
            result = prepared.carry_out()
        return {"done": prepared.proposal.command, **result._asdict()}


def _kind(request: Request) -> str:
    """Return the word by which the request's dialog and its summary are worded."""
    match request:
        case Update() if request.pin or request.unpin:
            return "pin" if request.pin else "unpin"
        case Install(source=None):
            return "follow-lock"
        case UseSets():
            return "forget-project"
        case SwitchSuggestions():
            return f"suggest-{request.state}"
    return request.action


def _prepare(store: Store, request: Request, fields: Fields, scratch: ExitStack) -> Prepared:
    match request:
        case Sync():
            return upkeep.prepare_sync(store, request)
        case ControlService():
            return upkeep.prepare_service(store)
        case SwitchSuggestions():
            return upkeep.prepare_suggestions(store, scratch.enter_context(open_library(store)), request)
        case Fit():
            return upkeep.prepare_fit(store, request)
        case Connect():
            return upkeep.prepare_connect(store, request)
        case Disconnect():
            return upkeep.prepare_disconnect(store, request)
        case UseSets(none=True, project=True, folder=str(folder)):
            return upkeep.prepare_forgetting_project(store, folder)
    if not (isinstance(request, LibraryRequest) and is_for_the_page(request)):
        raise not_for_the_page(request)
    context = scratch.enter_context(open_context(store, _PageUser(fields), request))
    operation = propose(request, context)
    carry_out = partial(_commit, request, context, operation) if operation.changes_something else None
    return Prepared(
        operation, carry_out, (*operation.clashes, *operation.warnings, *in_use_warnings(operation))
    )


def _commit(request: Request, context: RequestContext, operation: Operation) -> Result:
    names = operation.names
    if operation.undoes:
        entry = next(
            each for each in journal.entries(context.library.places.trash) if each.id == operation.undoes
        )
        summary = f"Took back “{entry.command}”."
    else:
        summary = f"{_PAST_TENSE[_kind(request)]} {some_of(names)}."
    done = commit(context.store, operation, despite_use=True)
    for act in context.afterwards:
        act()
    if not done.changed:
        return Result("Another command has just done the same, so nothing was changed.")
    warnings = surprises(done.outcome, done.problems_before, names)
    if skipped := [name for name, _ in operation.skipped]:
        warnings.insert(0, f"Left as it was: {some_of(skipped)}.")
    source = effective_source(done.outcome.survey, names[0]) if len(names) == 1 else None
    if isinstance(request, RenameSkill):  # it may be disabled, or another skill may have its new name
        source = operation.renamed[0][1]
    return Result(summary, warnings, id_of(source.path) if source else None)


def _as_json(prepared: Prepared) -> dict[str, object]:
    proposal = prepared.proposal
    grave = [(name, gain) for name, gain in proposal.gains if gain.grave]
    return {
        "names": proposal.names,
        "plan": [
            {"text": printable(each), "is_minor": isinstance(each, MinorLine)} for each in proposal.lines
        ],
        "warnings": list(map(printable, prepared.warnings)),
        "is_final": prepared.is_final,
        "skipped": [{"name": name, "steps": steps_json(why)} for name, why in proposal.skipped],
        "grave": [{"skill": name, **capability_rows([gain])[0]} for name, gain in grave],
        "diff": visible_diff(proposal.diff),
        "notes": [
            *(f"{tilde(each.path)}:{each.line}: {each.message} {each.remedy}" for each in proposal.notes),
            *(f"{tilde(each.path)}:{each.line}: {each.message}. {each.remedy}" for each in proposal.findings),
        ],
        "differing": list(map(_differing_json, proposal.differing_copies)),
    }


def _differing_json(differing: DifferingCopies) -> dict[str, object]:
    return {
        "name": differing.name,
        "copies": [
            {
                "path": copy.paths[0],
                "paths": copy.paths,
                "label": ", ".join(map(tilde, copy.paths)),
                "changed": copy.changed,
            }
            for copy in differing.copies
        ],
        "diff": visible_diff(line for copy in differing.copies for line in copy.diff),
    }
