"""`undo --list`: reads the journal of the operations."""

from typing import NamedTuple

from skilld.engine.inputs import load_inputs
from skilld.engine.store import Store
from skilld.library import journal


class Journal(NamedTuple):
    trash: str
    entries: list[tuple[journal.JournalEntry, str]]  # newest first, each with its phase, `undone` or `final`
    unreadable: list[str]  # the folders of the entries that cannot be read


def read_journal(store: Store) -> Journal:
    trash = load_inputs(store).places.trash
    entries = list(journal.entries(trash))
    undone = journal.undone_ids(entries)

    def state(entry: journal.JournalEntry) -> str:
        return "undone" if entry.id in undone else "final" if entry.is_final else entry.phase

    return Journal(
        trash=trash,
        entries=[(entry, state(entry)) for entry in entries],
        unreadable=[f"{trash}/{name}" for name in journal.unreadable(trash)],
    )
