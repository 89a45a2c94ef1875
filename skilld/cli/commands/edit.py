"""`skilld edit`."""

import argparse

from skilld.cli.common import add_selectors, request_of
from skilld.cli.drafts import add_file
from skilld.cli.proposals import add_yes_and_json
from skilld.cli.several import run_for_each
from skilld.cli.terminal import run_request
from skilld.requests import Edit, exactly

DESCRIPTION = """Edit a copy of a skill's SKILL.md, see the diff, and write it after a yes.
In a shared root, a change that brings in a leak is refused."""
EXAMPLE = """skilld edit deploy
skilld edit deploy --file draft.md"""


def configure(parser: argparse.ArgumentParser) -> None:
    add_selectors(parser, nargs="+")
    parser.add_argument("--root", metavar="R", help="the source in this root, not the effective one")
    add_file(parser)
    add_yes_and_json(parser)


def run(arguments: argparse.Namespace) -> int:
    return run_for_each(arguments, _run_one)


def _run_one(arguments: argparse.Namespace) -> int:
    return run_request(arguments, request_of(Edit, arguments, names=exactly(arguments.name)))
