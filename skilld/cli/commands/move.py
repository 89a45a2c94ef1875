"""`skilld move`."""

import argparse

from skilld.cli.common import add_selectors, request_of
from skilld.cli.proposals import add_yes_and_json
from skilld.cli.terminal import run_request
from skilld.requests import Move

DESCRIPTION = """Move skills to another root. Their links and their history follow.
A skill with a leak is not moved into a shared root."""
EXAMPLE = "skilld move review --root team"


def configure(parser: argparse.ArgumentParser) -> None:
    add_selectors(parser, nargs="+")
    parser.add_argument("--root", metavar="R", required=True, help="the root to move them to")
    add_yes_and_json(parser)


def run(arguments: argparse.Namespace) -> int:
    return run_request(arguments, request_of(Move, arguments))
