"""`skilld undo`."""

import argparse
import time

from skilld.actions.library import open_library
from skilld.cli import output
from skilld.cli.common import open_store
from skilld.cli.proposals import add_yes_and_json, confirm_and_apply
from skilld.clock import iso
from skilld.engine.inputs import load_inputs
from skilld.library import journal, undoing
from skilld.system.paths import tilde

DESCRIPTION = """Take back the last library command. Run it again for the one before.
Whatever it replaces goes to the trash too, where everything stays for at least 30 days."""
EXAMPLE = """skilld undo
skilld undo --list"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--list", action="store_true", help="show the journal, newest first")
    add_yes_and_json(parser)


def run(arguments: argparse.Namespace) -> int:
    store = open_store(arguments)
    if arguments.list:
        _list(load_inputs(store).places.trash, arguments.json)
        return 0
    with open_library(store) as context:
        return confirm_and_apply(arguments, store, undoing.undo(context))


def _list(trash: str, as_json: bool) -> None:
    entries = list(journal.entries(trash))
    undone = {entry.undoes for entry in entries if entry.phase is journal.Phase.DONE}
    states = ["undone" if entry.id in undone else entry.phase for entry in entries]
    unreadable = [f"{trash}/{name}" for name in journal.unreadable(trash)]
    if as_json:
        rows = [
            {
                "id": entry.id,
                "command": entry.command,
                "at": iso(entry.at),
                "state": state,
                "undoes": entry.undoes,
                "paths": [move.place for move in entry.moves],
                "trash": f"{trash}/{entry.id}",
            }
            for entry, state in zip(entries, states, strict=True)
        ]
        output.json({"journal": rows, "unreadable": unreadable})
        return
    if entries:
        when = (time.strftime("%Y-%m-%d %H:%M", time.localtime(entry.at)) for entry in entries)
        output.table(
            ("ID", "WHEN", "STATE", "COMMAND"),
            [(e.id, at, s, e.command) for e, at, s in zip(entries, when, states, strict=True)],
        )
        output.line()
        output.line(f"What each one replaced is in {tilde(trash)}/ID.")
    elif not unreadable:
        output.line("The journal is empty.")
    for folder in unreadable:
        output.line(f"{tilde(folder)} cannot be read, so it is not listed.")
