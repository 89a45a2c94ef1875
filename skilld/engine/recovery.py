"""Finishes or takes back the work that an earlier process left undone."""

import os

from skilld.engine.inputs import Accept, load_inputs
from skilld.engine.store import Store
from skilld.events import Event
from skilld.reconcile import swap
from skilld.reconcile.survey import Inputs, Survey
from skilld.system.files import close_to_others
from skilld.system.hanging import RemoteMounts


def is_interrupted(inputs: Inputs) -> bool:
    """Tell whether an operation is under way, or was cut off."""
    return os.path.lexists(inputs.places.pending)


def recover_stored_files(inputs: Inputs, store: Store) -> Inputs:
    """Keep the stored files private, make them follow a moved home, and settle an interrupted command.

    Return the inputs as they are then. The caller holds the lock. Each pass and operation begins with this.
    """
    places = inputs.places
    for folder in (places.data, places.state, places.log, places.cache):
        if not inputs.other_homes.containing(os.path.realpath(folder)):
            close_to_others(folder)
    if not store.homes.is_up_to_date():
        if os.path.isdir(inputs.places.trash):
            from skilld.library.journal import record_home

            record_home(inputs.places.trash, store.homes.relocation(), _folders_in_use(inputs))
        store.homes.update_state()
    if is_interrupted(inputs):
        from skilld.engine.finishing import finish_operation

        roots = set(map(RemoteMounts().real, (root.path for root in inputs.config.roots)))
        if entry := finish_operation(inputs, store, roots):
            fields = {"command": entry.command, "state": entry.phase}
            store.log.append([Event("library.recovered", fields, "warning")])
            if any(change.file.holds_choices for change in entry.changes):
                return load_inputs(store, Accept.LAST_GOOD, inputs.recorded)
    return inputs


def _folders_in_use(inputs: Inputs) -> list[str]:
    """Return the folders in which library commands make their changes, as written and as real paths."""
    folders = [inputs.places.data, os.path.dirname(inputs.places.policy)]
    folders += (root.path for root in inputs.config.roots)
    folders += (each.private for each in inputs.agents.values() if each.private)
    return [*folders, *map(RemoteMounts().real, folders)]


def needs_recovery(inputs: Inputs, store: Store) -> bool:
    """Tell whether `recover_stored_files` has work to do before the journal or the state can be trusted."""
    has_old_journal = os.path.isdir(inputs.places.trash) and not store.homes.is_up_to_date()
    return is_interrupted(inputs) or has_old_journal or bool(store.homes.relocation())


def put_back_staged_entries(survey: Survey) -> bool:
    """Put back what an interrupted pass had moved aside. Returns whether there was anything."""
    stages = [stage for listing in survey.listings.values() for stage in listing.stages]
    for stage in stages:
        swap.recover(stage)
    for leftover in survey.contribution.leftovers:
        from skilld.reconcile import rewrite

        rewrite.recover(leftover)
    return bool(stages or survey.contribution.leftovers)
