"""Finishes the pending library command: updates the state as that command asked, and files its entry."""

import os
from contextlib import suppress

from skilld.engine.store import Store
from skilld.library import journal, transaction
from skilld.problems import SkilldError


def finish_command(trash: str, store: Store) -> journal.JournalEntry | None:
    """Finish the pending command, or take it back if it is not done. Return its entry, if there is one.

    The entry is filed last, so that after a kill the next process does the rest. The caller holds the lock.
    """
    after_file = journal.after_command(trash)
    if transaction.is_done(trash) and (after := after_file.load()):
        with suppress(SkilldError):  # the command is done, and a pass reports a state that cannot be written
            _update_state(store, after)
    with suppress(OSError):
        os.unlink(after_file.path)
    return transaction.recover(trash)


def _update_state(store: Store, after: journal.AfterCommand) -> None:
    store.installed.save(after.installed)
    if after.losses:
        store.losses.save(after.losses)
    if after.not_to_adopt:
        machine = store.this_machine()
        names = sorted({*machine.not_to_adopt, *after.not_to_adopt})
        store.machine.save(machine._replace(not_to_adopt=tuple(names)))
