"""Gives the library commands their view, and carries out what they propose."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from skilld.checks.leaks import Finding
from skilld.engine.inputs import load_inputs
from skilld.engine.passes import Outcome, is_interrupted, run_pass, settle_library, writing
from skilld.engine.store import Store
from skilld.engine.survey import Survey, take_survey
from skilld.events import Event
from skilld.library import journal, transaction, trees
from skilld.library.proposal import Bench, Proposal
from skilld.paths import within_any
from skilld.problems import SkilldError
from skilld.reconcile.ledger import Ledger
from skilld.reconcile.plan import Options


class Done(NamedTuple):
    entry: journal.Entry
    outcome: Outcome | None


@contextmanager
def workbench(store: Store) -> Iterator[tuple[Bench, Survey]]:
    """It holds no lock while the user thinks. Each step is checked again when it is carried out."""
    inputs = load_inputs(store)
    if is_interrupted(inputs):
        with store.lock():
            settle_library(inputs, store)
    survey = take_survey(inputs, store)

    def find_leaks(content: bytes, path: str) -> list[Finding]:
        from skilld.engine.leaks import begin_scan

        shared = [
            top for top in inputs.config.shared if within_any(os.path.realpath(path), {os.path.realpath(top)})
        ]
        return (
            begin_scan(inputs).draft(os.path.realpath(shared[0]), os.path.realpath(path), content)
            if shared
            else []
        )

    scratch = os.path.realpath(tempfile.mkdtemp(prefix="skilld-"))
    try:
        yield (
            Bench(
                inputs.places,
                inputs.config,
                inputs.policy,
                survey.catalog,
                survey.found,
                survey.routes,
                scratch,
                survey.unknown,
                find_leaks,
            ),
            survey,
        )
    finally:
        trees.erase(scratch)


def carry_out(store: Store, proposal: Proposal, then_pass: bool = True) -> Done:
    with writing(store) as inputs:
        trash = inputs.places.trash
        settle_library(inputs, store)
        survey = take_survey(inputs, store)
        # Making a held root anew, with one skill in it, would release all its links.
        for problem in survey.holds.problems:
            if any(within_any(step.place, {os.path.realpath(problem.subject)}) for step in proposal.steps):
                linked = any(source.root.path == problem.subject for source in survey.holds.sources)
                if linked or os.path.lexists(problem.subject):
                    raise SkilldError(problem.code, problem.subject, problem.message, problem.remedy)
        if proposal.undoes and [entry.id for entry in journal.undoable(trash)[:1]] != [proposal.undoes]:
            raise SkilldError(
                "changed-meanwhile",
                "undo",
                "Another command has run since, so nothing was undone.",
                "Run it again.",
            )
        _disown(store, {step.place for step in proposal.steps})
        entry = transaction.carry_out(trash, proposal.command, proposal.steps, proposal.undoes)
        store.log.append(
            [Event("library.changed", {"command": entry.command, "id": entry.id, "skills": proposal.names})]
        )
        # Other people's dangling links were not in the proposal, and undo could not bring them back.
        return Done(entry, run_pass(inputs, store, Options(prune=False)) if then_pass else None)


def _disown(store: Store, places: set[str]) -> None:
    """What a command puts where a link of ours was is the user's, even if it is a link."""
    links = {
        folder: {name: text for name, text in names.items() if f"{folder}/{name}" not in places}
        for folder, names in store.ledger.load().links.items()
    }
    store.ledger.save(Ledger(links, store.ledger.load().intended))
