"""`skilld restore`."""

import argparse

from skilld.actions.library import open_library
from skilld.actions.restore import restore, restore_lost
from skilld.cli.common import add_selectors, open_store
from skilld.cli.proposals import add_yes_and_json, confirm_and_apply
from skilld.cli.values import moment
from skilld.library.name_clashes import with_name_clashes
from skilld.problems import InputError, Remedy
from skilld.requests import Command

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
    store = open_store(arguments)
    with open_library(store, arguments.verbose) as context:
        if arguments.lost:
            proposal = restore_lost(store, context)
        else:
            proposal = restore(store, context, arguments.name, arguments.version, arguments.at)
        return confirm_and_apply(arguments, store, with_name_clashes(context, proposal))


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
