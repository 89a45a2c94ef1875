"""Finishes the pending library command: updates the state as that command asked, and files its entry."""

import os
import time
from collections.abc import Collection
from contextlib import suppress

from skilld.engine.store import Store
from skilld.library import journal, transaction
from skilld.problems import SkilldError


def finish_command(trash: str, store: Store, roots: Collection[str]) -> journal.JournalEntry | None:
    """Finish the pending command, or take it back if it is not done. Return its entry, if there is one.

    The entry is filed last. So after a kill, or if the state cannot be written, the next pass does the rest.
    `roots` are real paths. The caller holds the lock.
    """
    after_file = journal.after_command(trash)
    if transaction.is_done(trash) and (after := after_file.load()):
        try:
            _update_state(store, after)
        except SkilldError as failure:
            if failure.problem.code != "newer-version":  # trying again would not help with such a file
                raise
    with suppress(OSError):
        os.unlink(after_file.path)
    return transaction.recover(trash, roots)


def _update_state(store: Store, after: journal.AfterCommand) -> None:
    store.installed.save(after.installed)
    if after.losses:
        # They count as seen just now, so that neither the undo nor the undone command explains them.
        returning = (loss._replace(seen=time.time()) for loss in after.losses)
        losses = {loss.path: loss for loss in (*store.losses.load(), *returning)}
        store.losses.save(tuple(losses.values()))
    if after.not_to_adopt:
        machine = store.this_machine()
        names = sorted({*machine.not_to_adopt, *after.not_to_adopt})
        store.machine.save(machine._replace(not_to_adopt=tuple(names)))
