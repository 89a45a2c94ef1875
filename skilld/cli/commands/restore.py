"""`skilld restore`."""

import argparse

from skilld.cli.common import add_selectors, request_of
from skilld.cli.proposals import add_yes_and_json
from skilld.cli.terminal import run_request
from skilld.cli.values import moment
from skilld.problems import InputError, Remedy
from skilld.requests import Command, Restore

DESCRIPTION = """Bring back an earlier version of a skill from the history, after showing the diff.
By default that is the last version of a skill that is gone, and the one before the present for any other.
After one name, a number is the version, as `skilld history NAME` lists it."""
EXAMPLE = """skilld restore notes
skilld restore notes 12
skilld restore notes --at 2h
skilld restore --lost"""


def configure(parser: argparse.ArgumentParser) -> None:
    add_selectors(parser, nargs="*")
    parser.add_argument(
        "--at",
        metavar="WHEN",
        type=moment,
        help="as it was then: a duration ago such as 2h, or a date and time",
    )
    parser.add_argument("--lost", action="store_true", help="bring back every skill that `status` calls lost")
    add_yes_and_json(parser)


def run(arguments: argparse.Namespace) -> int:
    has_version = len(arguments.name) == 2 and arguments.name[1].isdecimal()
    arguments.version = int(arguments.name.pop()) if has_version else None
    _check_usage(arguments)
    return run_request(arguments, request_of(Restore, arguments))


def _check_usage(arguments: argparse.Namespace) -> None:
    if arguments.lost and (arguments.name or arguments.at is not None):
        message = "--lost takes neither a name nor --at."
    elif not arguments.lost and not arguments.name:
        message = "Name a skill, or give --lost."
    elif arguments.version is not None and arguments.at is not None:
        message = "Give either a version or --at, and not both."
    else:
        return
    raise InputError("usage", "restore", message, Remedy("See", Command("restore --help")))
