"""`skilld update`."""

import argparse

from skilld.cli.common import add_skill_name, open_store
from skilld.cli.proposals import add_consent, add_timeout, fetcher_for, settle
from skilld.engine.library import workbench
from skilld.library import installing

DESCRIPTION = """Fetch the installed skills again, show the diff, and replace them after a yes.
Disables and filters stay. A skill that you have edited is skipped."""
EXAMPLE = """skilld update
skilld update pdf --force"""


def configure(parser: argparse.ArgumentParser) -> None:
    add_skill_name(parser, nargs="?")
    parser.add_argument("--force", action="store_true", help="replace local edits too; they go to the trash")
    add_timeout(parser)
    add_consent(parser)


def run(arguments: argparse.Namespace) -> int:
    store = open_store(arguments)
    with workbench(store) as (bench, _):
        proposal = installing.update(bench, fetcher_for(bench, arguments), arguments.name, arguments.force)
        return settle(arguments, store, proposal) or int(bool(proposal.skipped))
