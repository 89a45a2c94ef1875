"""Makes an operation's keyed changes in the policy and the state, and finishes the pending operation."""

import json
from collections.abc import Collection, Sequence

from skilld import journal
from skilld.base.codec import decode, encode
from skilld.base.problems import Remedy, SkilldError
from skilld.base.requests import Command
from skilld.base.statefile import READ_ERRORS
from skilld.config.machine import Machine
from skilld.config.policy import Policy, parse_policy, read_policy, write_policy
from skilld.journal import transaction
from skilld.journal.keys import Document, KeyedChange, KeyedFile, document_of, with_changes
from skilld.links.store import Store
from skilld.links.survey import Inputs
from skilld.skills.lock_file import Entries
from skilld.skills.losses import Loss


class KeyedFiles:
    """The policy and the state, as the JSON values that keyed changes apply to. The caller holds the lock."""

    def __init__(self, inputs: Inputs, store: Store) -> None:
        self._inputs = inputs
        self._store = store

    def read(self, file: KeyedFile) -> Document:
        match file:
            case KeyedFile.POLICY:
                return document_of(read_policy(self._inputs.places.policy) or Policy())
            case KeyedFile.MACHINE:
                return document_of(self._store.this_machine())
            case KeyedFile.INSTALLED:
                return {"skills": encode(self._store.installed.load(), Entries)}
        return {"losses": {loss.path: encode(loss) for loss in self._store.losses.load()}}

    def _write(self, file: KeyedFile, document: dict[str, object]) -> None:
        match file:
            case KeyedFile.POLICY:
                path = self._inputs.places.policy
                self._inputs.other_homes.refuse_symlink_into(path)
                write_policy(path, parse_policy(json.dumps(document), path) or Policy())
            case KeyedFile.MACHINE:
                self._store.machine.save(decode(Machine, document))
            case KeyedFile.INSTALLED:
                self._store.installed.save(decode(Entries, document["skills"]))
            case KeyedFile.LOSSES:
                losses: dict[str, Loss] = decode(dict[str, Loss], document["losses"])
                self._store.losses.save(tuple(losses.values()))

    def change(self, changes: Sequence[KeyedChange]) -> None:
        """Make the changes, except those to a lock file, which a step makes. It is safe to repeat."""
        for file in dict.fromkeys(each.file for each in changes if each.file is not KeyedFile.IN_LOCK_FILE):
            try:
                document = self.read(file)
                changed = with_changes(document, (each for each in changes if each.file is file))
                if changed != document:
                    self._write(file, changed)
            except SkilldError as failure:
                # A pass reports a newer skilld's records, and does without them.
                if file.holds_choices or failure.problem.code != "newer-version":
                    raise
            except READ_ERRORS as failure:
                message = f"The journal has a damaged value for the {file} file, so nothing was changed."
                remedy = Remedy(
                    "To pass over its entry, move that out of the trash.", "See it", Command("undo --list")
                )
                raise SkilldError(
                    "journal-unreadable", self._inputs.places.trash, message, remedy
                ) from failure


def finish_operation(inputs: Inputs, store: Store, roots: Collection[str]) -> journal.JournalEntry | None:
    """Finish the pending operation, or take it back if it is not done. Return its entry, if there is one.

    The entry is filed last, so after a kill the next pass does the rest. `roots` are real paths.
    """
    trash, files = inputs.places.trash, KeyedFiles(inputs, store)
    if transaction.is_done(trash):
        files.change(journal.changes_left_by_release(trash))
    return transaction.recover(trash, roots, files.change)
