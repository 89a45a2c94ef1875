"""`skilld undo`."""

import argparse
import time

from skilld.base.clock import iso
from skilld.base.paths import tilde
from skilld.base.requests import Undo
from skilld.library.terminal import run_request
from skilld.operations.undoing import Journal, read_journal
from skilld.terminal import output
from skilld.terminal.arguments import Subcommand, open_store
from skilld.terminal.proposals import add_yes_and_json


def _configure_undo(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--list", action="store_true", help="show the journal, newest first")
    add_yes_and_json(parser)


def _run_undo(arguments: argparse.Namespace) -> int:
    store = open_store(arguments)
    if arguments.list:
        journal = read_journal(store)
        if arguments.json:
            output.json(_as_json(journal))
        else:
            _print(journal)
        return 0
    return run_request(arguments, Undo())


def _as_json(journal: Journal) -> dict[str, object]:
    rows = [
        {
            "id": entry.id,
            "command": entry.command,
            "at": iso(entry.at),
            "state": state,
            "undoes": entry.undoes,
            "paths": [move.place for move in entry.moves],
            "trash": f"{journal.trash}/{entry.id}",
        }
        for entry, state in journal.entries
    ]
    return {"journal": rows, "unreadable": journal.unreadable}


def _print(journal: Journal) -> None:
    if journal.entries:
        rows = [
            (entry.id, time.strftime("%Y-%m-%d %H:%M", time.localtime(entry.at)), state, entry.command)
            for entry, state in journal.entries
        ]
        output.table(("ID", "WHEN", "STATE", "COMMAND"), rows)
        output.line()
        output.line(f"What each one replaced is in {tilde(journal.trash)}/ID.")
    elif not journal.unreadable:
        output.line("The journal is empty.")
    for folder in journal.unreadable:
        output.line(f"{tilde(folder)} cannot be read, so it is not listed.")


UNDO_COMMAND = Subcommand(
    description="""Take back the last change to your skills or your choices. Run it again for the one before.
Whatever it replaces goes to the trash too, where everything stays for at least 30 days.
A choice that somebody else has changed since, as by a git pull, stays.""",
    example="""skilld undo
skilld undo --list""",
    configure=_configure_undo,
    run=_run_undo,
)
