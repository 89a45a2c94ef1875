"""`skilld move`."""

import argparse

from skilld.actions.batches import propose_for_each
from skilld.actions.library import open_library
from skilld.actions.selecting import select
from skilld.cli.common import add_selectors, open_store
from skilld.cli.proposals import add_yes_and_json, confirm_and_apply
from skilld.library import moving

DESCRIPTION = """Move skills to another root. Their links and their history follow.
A skill with a leak is not moved into a shared root."""
EXAMPLE = "skilld move review --root team"


def configure(parser: argparse.ArgumentParser) -> None:
    add_selectors(parser, nargs="+")
    parser.add_argument("--root", metavar="R", required=True, help="the root to move them to")
    add_yes_and_json(parser)


def run(arguments: argparse.Namespace) -> int:
    store = open_store(arguments)
    with open_library(store, root=arguments.root) as context:
        selection = select(context.survey, arguments.name)
        proposal = propose_for_each(
            "move", selection, lambda each: moving.move(context, each.name, each.source)
        )
        return confirm_and_apply(arguments, store, proposal)
