"""Gives the library commands their view, and carries out what they propose."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from skilld.engine.inputs import load_inputs
from skilld.engine.passes import (
    Outcome,
    hide_links_from_git,
    locked_inputs,
    run_pass,
)
from skilld.engine.recovery import is_interrupted, recover_stored_files
from skilld.engine.store import Store
from skilld.engine.survey import take_survey
from skilld.events import Event
from skilld.library import journal, transaction, trees
from skilld.library.lockfile import lock_file_steps
from skilld.library.proposal import LibraryContext, Proposal
from skilld.problems import Problem, SkilldError
from skilld.reconcile.ledger import Ledger
from skilld.reconcile.plan import Options
from skilld.reconcile.survey import Inputs
from skilld.system.paths import LOCK_FILE, within_any


class AppliedProposal(NamedTuple):
    entry: journal.JournalEntry | None  # None if another command had just done the same
    outcome: Outcome | None
    problems_before: tuple[Problem, ...]


@contextmanager
def open_library(store: Store) -> Iterator[LibraryContext]:
    """Yield the library as it is now, for a command to make its proposal from.

    No lock is held while the user thinks, so each step is checked again when it is carried out.
    """
    inputs = load_inputs(store)
    if is_interrupted(inputs) or store.homes.relocation():
        with store.lock():
            recover_stored_files(inputs, store)
    survey = take_survey(inputs, store)
    scratch = os.path.realpath(tempfile.mkdtemp(prefix="skilld-"))
    try:
        yield LibraryContext(survey, scratch)
    finally:
        trees.erase(scratch)


def apply_proposal(store: Store, proposal: Proposal, then_pass: bool = True) -> AppliedProposal:
    with locked_inputs(store) as inputs:
        trash = inputs.places.trash
        recover_stored_files(inputs, store)
        survey = take_survey(inputs, store)
        # Making a held root anew, with one skill in it, would release all its links.
        for problem in survey.holds.problems:
            if any(within_any(step.place, {os.path.realpath(problem.subject)}) for step in proposal.steps):
                linked = any(source.root.path == problem.subject for source in survey.holds.sources)
                if linked or os.path.lexists(problem.subject):
                    raise SkilldError(problem.code, problem.subject, problem.message, problem.remedy)
        for step in proposal.steps:
            if refusal := inputs.other_homes.refusal(step.place, step.place):
                raise refusal
        if proposal.undoes and not ((last := journal.next_to_undo(trash)) and last.id == proposal.undoes):
            raise SkilldError(
                "changed-meanwhile",
                "undo",
                "Another command has run since, so nothing was undone.",
                "Run it again.",
            )
        entry = _transact(store, inputs, proposal)
        if not then_pass:
            hide_links_from_git(survey, store.ledger.load())  # a real folder in a link's place must show
            return AppliedProposal(entry, None, survey.problems)
        # Other people's dangling links were not in the proposal, and undo could not bring them back.
        return AppliedProposal(entry, run_pass(inputs, store, Options(prune=False)), survey.problems)


def _transact(store: Store, inputs: Inputs, proposal: Proposal) -> journal.JournalEntry | None:
    """Take the proposal's steps and change the lock file, all or nothing. The caller holds the lock."""
    steps = [step for step in proposal.steps if not (proposal.locked and _is_installed_already(step))]
    with tempfile.TemporaryDirectory(prefix="skilld-") as scratch:
        if proposal.locked:
            lock_file = os.path.realpath(f"{inputs.config.roots[0].path}/{LOCK_FILE}")
            steps += lock_file_steps(lock_file, proposal.locked, f"{scratch}/{LOCK_FILE}")
        if not (steps or proposal.undoes):
            return None
        _disown(store, {step.place for step in steps})
        entry = transaction.carry_out(inputs.places.trash, proposal.command, steps, proposal.undoes)
    fields = {"command": entry.command, "id": entry.id, "skills": proposal.names}
    store.log.append([Event("library.changed", fields)])
    return entry


def _is_installed_already(step: transaction.Step) -> bool:
    """Tell whether another command has put the same content in place since the step was proposed."""
    return bool(step.new and os.path.isdir(step.place) and trees.digest(step.place) == trees.digest(step.new))


def _disown(store: Store, places: set[str]) -> None:
    """What a command puts where a link of ours was is the user's, even if it is a link."""
    links = {
        folder: {name: text for name, text in names.items() if f"{folder}/{name}" not in places}
        for folder, names in store.ledger.load().links.items()
    }
    store.ledger.save(Ledger(links, store.ledger.load().intended))
