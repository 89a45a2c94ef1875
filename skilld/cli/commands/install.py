"""`skilld install`."""

import argparse

from skilld.actions.library import open_library
from skilld.cli.common import open_store
from skilld.cli.proposals import add_timeout, add_yes_and_json, confirm_and_apply, fetcher_for
from skilld.library import installing
from skilld.problems import InputError

DESCRIPTION = """Install skills into the managed root, and record where they came from.
A SOURCE is a folder, an archive, a git URL, OWNER/REPO[/FOLDER][@REF] on GitHub, a Claude marketplace in
any of those, a Memoh Supermarket's address, a catalog's name, or `bundled`. With no source, it restores
the skills in the lock file."""
EXAMPLE = """skilld install anthropics/skills pdf
skilld install https://git.example.com/team/skills.git --ref v2 --path review --all
skilld install"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", metavar="SOURCE", nargs="?")
    parser.add_argument("names", metavar="NAME", nargs="*", help="a skill, or a marketplace's plugin")
    parser.add_argument("--all", action="store_true", help="every skill of the source")
    parser.add_argument("--ref", help="a branch, tag or commit")
    parser.add_argument("--path", metavar="FOLDER", help="only this folder of the source")
    add_timeout(parser)
    add_yes_and_json(parser)


def run(arguments: argparse.Namespace) -> int:
    if (arguments.all and arguments.names) or (
        arguments.source is None and (arguments.ref or arguments.path)
    ):
        raise InputError(
            "usage", "install", "Those arguments do not go together.", "See:  skilld install --help"
        )
    store = open_store(arguments)
    with open_library(store, arguments.verbose) as context:
        fetcher = fetcher_for(context, arguments)
        if arguments.source is None:
            proposal = installing.restore(context, fetcher)
            return confirm_and_apply(arguments, store, proposal) or int(bool(proposal.skipped))
        origin = fetcher.locate(arguments.source, arguments.ref, arguments.path)
        return confirm_and_apply(
            arguments, store, installing.install(context, fetcher, origin, arguments.names, arguments.all)
        )
