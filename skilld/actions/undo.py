"""`undo --list`: reads the journal of the library commands."""

from typing import NamedTuple

from skilld.engine.inputs import load_inputs
from skilld.engine.store import Store
from skilld.library import journal


class Journal(NamedTuple):
    trash: str
    entries: list[tuple[journal.JournalEntry, str]]  # newest first, each with its phase or `undone`
    unreadable: list[str]  # the folders of the entries that cannot be read


def read_journal(store: Store) -> Journal:
    trash = load_inputs(store).places.trash
    entries = list(journal.entries(trash))
    undone = {entry.undoes for entry in entries if entry.phase is journal.Phase.DONE}
    return Journal(
        trash=trash,
        entries=[(entry, "undone" if entry.id in undone else entry.phase) for entry in entries],
        unreadable=[f"{trash}/{name}" for name in journal.unreadable(trash)],
    )
