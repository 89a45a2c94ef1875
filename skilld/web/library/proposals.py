"""Answers the two requests of a change that needs a yes: `propose` shows it, and `confirm` makes it."""

import secrets
import threading
from contextlib import ExitStack

from skilld.actions.library import open_library
from skilld.engine.store import Store
from skilld.library.operation import DifferingCopies, Operation
from skilld.problems import SkilldError
from skilld.system.paths import tilde
from skilld.text import printable
from skilld.web.library import checkouts, upkeep
from skilld.web.library.details import capability_rows
from skilld.web.library.markdown import visible
from skilld.web.library.preparing import Prepared, prepare_library_command
from skilld.web.library.problems import remedy_steps
from skilld.web.server import Fields

_MOST_WAITING = 4


class ProposalHandlers:
    """Keeps the last few proposals, each with the scratch folder that holds its new files."""

    def __init__(self) -> None:
        self._waiting: dict[str, tuple[Prepared, ExitStack]] = {}
        self._lock = threading.Lock()

    def close(self) -> None:
        for _, scratch in self._waiting.values():
            scratch.close()

    def propose(self, store: Store, fields: Fields) -> dict[str, object]:
        with ExitStack() as scratch:
            prepared = self._prepare(store, fields, scratch)
            key = self._keep(prepared, scratch.pop_all()) if prepared.carry_out else None
        warnings = list(map(printable, prepared.warnings))
        return {"id": key, "warnings": warnings, "is_final": prepared.is_final, **_as_json(prepared.proposal)}

    def _prepare(self, store: Store, fields: Fields, scratch: ExitStack) -> Prepared:
        match fields.text("action"):
            case "sync":
                return upkeep.prepare_sync(store, fields)
            case "service":
                return upkeep.prepare_service(store)
            case "connect":
                return checkouts.prepare_connect(store, fields)
            case "disconnect":
                return checkouts.prepare_disconnect(store, fields)
            case "forget-project":
                return checkouts.prepare_forgetting_project(store, fields)
        # The page folds what is long, so a proposal need not leave anything out.
        return prepare_library_command(
            store, scratch.enter_context(open_library(store, verbose=True)), fields
        )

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


def _as_json(proposal: Operation) -> dict[str, object]:
    plan = list(map(printable, proposal.lines))
    grave = [(name, gain) for name, gain in proposal.gains if gain.grave]
    return {
        "names": proposal.names,
        "plan": plan,
        "skipped": [{"name": name, "steps": remedy_steps(printable(why))} for name, why in proposal.skipped],
        "lines": [*plan, *(printable(f"Skipped {name}: {why}") for name, why in proposal.skipped)],
        "grave": [{"skill": name, **capability_rows([gain])[0]} for name, gain in grave],
        "diff": list(map(visible, proposal.diff)),
        "notes": [
            *(f"{tilde(each.path)}:{each.line}: {each.message} {each.remedy}" for each in proposal.notes),
            *(f"{tilde(each.path)}:{each.line}: {each.message}. {each.remedy}" for each in proposal.findings),
        ],
        # These are the skills whose copies differ. The field keeps the name that it was released with.
        "dilemmas": list(map(_differing_json, proposal.differing_copies)),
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
        "diff": [visible(line) for copy in differing.copies for line in copy.diff],
    }
