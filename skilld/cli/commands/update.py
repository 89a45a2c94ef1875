"""`skilld update`."""

import argparse

from skilld.cli.common import add_selectors, request_of
from skilld.cli.parser import add_project
from skilld.cli.proposals import add_timeout, add_yes_and_json
from skilld.cli.terminal import add_conflict_flags, run_request
from skilld.problems import InputError, Remedy
from skilld.requests import Update

DESCRIPTION = """Bring installed skills to the newest version in their sources, after a line or two on each.
It first says what each skill gains, such as a script or a host, and asks about those skills one by one.
Your edits are merged, and disables and filters stay. A skill with a conflict stays as it is."""
EXAMPLE = """skilld update
skilld update --safe   # in a timer
skilld update pdf --diff
skilld update pdf --pin"""


def configure(parser: argparse.ArgumentParser) -> None:
    add_selectors(parser, nargs="*")
    add_project(parser)
    parser.add_argument(
        "--diff", action="store_true", help="print the diff, without changes of white space alone"
    )
    parser.add_argument(
        "--safe", action="store_true", help="ask nothing, and skip each update that gains a capability"
    )
    mode = parser.add_mutually_exclusive_group()
    add_conflict_flags(mode)
    mode.add_argument("--force", action="store_true", help="merge nothing; your edits go to the trash")
    mode.add_argument("--pin", action="store_true", help="leave the named skills as they are from now on")
    mode.add_argument("--unpin", action="store_true", help="follow the sources of the named skills again")
    add_timeout(parser)
    add_yes_and_json(parser)


def run(arguments: argparse.Namespace) -> int:
    changes_pin = arguments.pin or arguments.unpin
    if changes_pin and not arguments.name:
        raise InputError(
            "usage",
            "update",
            "--pin and --unpin need a skill.",
            Remedy("Name it", Update(("NAME",), pin=True)),
        )
    if changes_pin and arguments.safe:
        raise InputError("usage", "update", "--safe cannot go with --pin or --unpin.", "Give one of them.")
    return run_request(arguments, request_of(Update, arguments))
