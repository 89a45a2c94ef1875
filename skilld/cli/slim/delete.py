"""`skilld slim delete`: prints what was deleted, and how to get it back."""

import argparse

from skilld.actions.slim.delete import delete
from skilld.cli import output
from skilld.cli.common import add_skill_name, open_store
from skilld.requests import Undo
from skilld.system.paths import tilde

DESCRIPTION = "Delete a managed skill that has been behind a trigger shell for 60 days without being used."
EXAMPLE = "skilld slim delete pdf --confirm pdf"


def configure(parser: argparse.ArgumentParser) -> None:
    add_skill_name(parser)
    parser.add_argument("--confirm", metavar="NAME", help="the skill's name again, to confirm")


def run(arguments: argparse.Namespace) -> int:
    deleted = delete(
        open_store(arguments),
        arguments.name,
        confirmed_name=arguments.confirm,
        progress_bar=lambda: output.meter("Reading the agents' records"),
    )
    if arguments.json:
        output.json({"deleted": deleted.path, "id": deleted.journal_id, "backup": deleted.backup})
    else:
        output.line(f"{tilde(deleted.path)} is in the trash, and its shell is gone.", deleted.successor_note)
        output.line(f"Its backup is at {tilde(deleted.backup)}")
        output.line(f"To get it back, behind its shell:  {Undo()}")
    return 0
