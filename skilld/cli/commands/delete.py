"""`skilld delete`."""

import argparse

from skilld.cli.common import add_selectors, request_of
from skilld.cli.parser import add_project
from skilld.cli.proposals import add_yes_and_json
from skilld.cli.terminal import run_request
from skilld.requests import Delete

DESCRIPTION = "Move skills from the managed root to the trash. For any other skill, use `disable`."
EXAMPLE = "skilld delete deploy"


def configure(parser: argparse.ArgumentParser) -> None:
    add_selectors(parser, nargs="+")
    add_project(parser)
    add_yes_and_json(parser)


def run(arguments: argparse.Namespace) -> int:
    return run_request(arguments, request_of(Delete, arguments))
