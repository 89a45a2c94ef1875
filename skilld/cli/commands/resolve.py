"""`skilld resolve`."""

import argparse

from skilld.cli.common import add_selectors, request_of
from skilld.cli.proposals import add_yes_and_json
from skilld.cli.terminal import run_request
from skilld.library.resolving import Keep
from skilld.problems import InputError, Remedy
from skilld.requests import ListSkills, Resolve

DESCRIPTION = """Settle a real folder in an agent's folder that has the name of a skill in your library,
or a copy of skilld's that was edited. An identical copy goes to the trash. Where one differs, you see the
diff and choose."""
EXAMPLE = """skilld resolve --all
skilld resolve deploy --keep copy"""


def configure(parser: argparse.ArgumentParser) -> None:
    add_selectors(parser, nargs="*")
    parser.add_argument("--all", action="store_true", help="every such copy")
    parser.add_argument(
        "--keep", choices=[each.value for each in Keep], help="whose content stays, if they differ"
    )
    parser.add_argument(
        "--from", dest="chosen", metavar="PATH", help="the copy to keep, if there are several"
    )
    add_yes_and_json(parser)


def run(arguments: argparse.Namespace) -> int:
    has_bad_from = arguments.chosen and (len(arguments.name) != 1 or arguments.keep == Keep.LIBRARY)
    if bool(arguments.name) == arguments.all or has_bad_from:
        message = "resolve takes either skills or --all, and --from goes with one skill whose copy is kept."
        raise InputError("usage", "resolve", message, Remedy("See the copies", ListSkills()))
    return run_request(arguments, request_of(Resolve, arguments))
