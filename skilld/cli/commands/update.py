"""`skilld update`."""

import argparse

from skilld.actions.library import open_library
from skilld.cli.common import add_skill_name, open_store
from skilld.cli.proposals import add_timeout, add_yes_and_json, confirm_and_apply, fetcher_for
from skilld.library import updating

DESCRIPTION = """Fetch the installed skills again, show the diff, and replace them after a yes.
Disables and filters stay. A skill that you have edited is skipped."""
EXAMPLE = """skilld update
skilld update pdf --force"""


def configure(parser: argparse.ArgumentParser) -> None:
    add_skill_name(parser, nargs="?")
    parser.add_argument("--force", action="store_true", help="replace local edits too; they go to the trash")
    add_timeout(parser)
    add_yes_and_json(parser)


def run(arguments: argparse.Namespace) -> int:
    store = open_store(arguments)
    with open_library(store, arguments.verbose) as context:
        proposal = updating.update(context, fetcher_for(context, arguments), arguments.name, arguments.force)
        return confirm_and_apply(arguments, store, proposal) or int(bool(proposal.skipped))
