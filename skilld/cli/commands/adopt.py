"""`skilld adopt`."""

import argparse

from skilld.actions.auto_adoption import adopt_quiet_skills
from skilld.cli.common import add_selectors, open_store, request_of
from skilld.cli.proposals import add_destination, add_yes_and_json
from skilld.cli.terminal import run_request
from skilld.problems import InputError, Remedy
from skilld.requests import Adopt, ListSkills

DESCRIPTION = """Copy skills from the agents' folders, or from another root, into the managed root.
Copies in the agents' folders go to the trash, and are replaced by links. Where copies differ, you choose."""
EXAMPLE = """skilld adopt --all
skilld adopt deploy --from ~/.claude/skills/deploy
skilld adopt review --root team"""


def configure(parser: argparse.ArgumentParser) -> None:
    add_selectors(parser, nargs="*")
    parser.add_argument("--all", action="store_true", help="every skill that was found outside the roots")
    parser.add_argument("--from", dest="chosen", metavar="PATH", help="the copy to keep, where they differ")
    add_destination(parser)
    parser.add_argument(
        "--link", action="store_true", help="where a skill is a link into a git checkout, keep it a link"
    )
    parser.add_argument("--for-daemon", help=argparse.SUPPRESS)
    add_yes_and_json(parser)


def run(arguments: argparse.Namespace) -> int:
    if arguments.for_daemon:
        store = open_store(arguments)
        # The daemon reads the new log lines from this output.
        store.log.echo = lambda lines: print(*lines, sep="\n", flush=True)
        adopt_quiet_skills(store)
        return 0
    if bool(arguments.name) == arguments.all or (arguments.chosen and len(arguments.name) != 1):
        message = "adopt takes either skills or --all, and --from goes with one skill."
        raise InputError("usage", "adopt", message, Remedy("See what was found", ListSkills()))
    return run_request(arguments, request_of(Adopt, arguments))
