"""`skilld add`."""

import argparse

from skilld.cli.common import request_of
from skilld.cli.drafts import add_file
from skilld.cli.proposals import add_destination, add_yes_and_json
from skilld.cli.terminal import run_request
from skilld.requests import Add

DESCRIPTION = "Add a skill to the managed root, from a template in $EDITOR, a file or standard input."
EXAMPLE = """skilld add code-review
skilld add code-review --file draft.md --yes"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", help="lower-case letters, digits and hyphens")
    add_file(parser)
    add_destination(parser)
    add_yes_and_json(parser)


def run(arguments: argparse.Namespace) -> int:
    return run_request(arguments, request_of(Add, arguments))
