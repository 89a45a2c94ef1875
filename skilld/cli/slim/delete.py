"""`skilld slim delete`."""

import argparse

from skilld.actions.library import apply_proposal, open_library
from skilld.actions.policy import change_policy
from skilld.actions.slim.afterwards import deletion_gates, released
from skilld.cli import output
from skilld.cli.common import (
    add_skill_name,
    open_store,
)
from skilld.library import authoring
from skilld.problems import SkilldError
from skilld.system.paths import tilde
from skilld.text import quote

DESCRIPTION = "Delete a managed skill that has been archived for 60 days, and never asked for."
EXAMPLE = "skilld slim delete pdf --confirm pdf"


def configure(parser: argparse.ArgumentParser) -> None:
    add_skill_name(parser)
    parser.add_argument("--confirm", metavar="NAME", help="the same name once more")


def run(arguments: argparse.Namespace) -> int:
    store, name = open_store(arguments), arguments.name
    with open_library(store) as context:
        with output.meter("Reading the agents' records") as show:
            missing, backup = deletion_gates(context.survey, name, show)
        missing += (
            []
            if arguments.confirm == name
            else [f"--confirm{'=' if name.startswith('-') else ' '}{quote(name)}"]
        )
        if missing or not backup:
            raise SkilldError(
                "not-deletable",
                name,
                f"{name} stays. Deleting it needs: {'; '.join(missing)}.",
                "Nothing was changed.",
            )
        proposal = authoring.delete(context, name)
        entry = apply_proposal(store, proposal).entry
        assert entry is not None  # a deletion always has a step
    change_policy(store, lambda _, policy: released(policy, proposal.names[0]))
    if arguments.json:
        output.json({"deleted": entry.moves[0].place, "id": entry.id, "backup": backup})
    else:
        output.line(f"{tilde(entry.moves[0].place)} and its shell are gone.", proposal.lines[1])
        output.line(
            f"To get it back, as a global skill:  skilld undo    Or copy its backup from {tilde(backup)}"
        )
    return 0
