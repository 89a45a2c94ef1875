"""`skilld install`."""

import argparse

from skilld.actions.proposing import open_context
from skilld.cli import output
from skilld.cli.common import open_store, request_of
from skilld.cli.offers import offer_json, print_offers
from skilld.cli.parser import add_project
from skilld.cli.proposals import (
    add_timeout,
    add_yes_and_json,
)
from skilld.cli.terminal import Onlooker, add_conflict_flags, run_request
from skilld.library.sources.fetcher import Fetcher
from skilld.library.sources.locating import Location, locate
from skilld.problems import InputError, Remedy
from skilld.requests import Command, Install

DESCRIPTION = """Install skills into the managed root, and record where they came from.
A SOURCE is a folder, an archive, a git URL, a page of a forge, OWNER/REPO[/FOLDER][@REF or @SKILL] on GitHub,
a Claude marketplace in any of those, a Memoh Supermarket's address, a catalog's name, or `bundled`.
With no source, it makes the library match its lock file, and keeps your edits.
With --project, the skills go into the current project, to be committed. SOURCE may then be your own skill."""
EXAMPLE = """skilld install anthropics/skills pdf
skilld install anthropics/skills --list
skilld install https://git.example.com/team/skills.git --ref v2 --path review --all
skilld install anthropics/skills pdf --project
skilld install"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", metavar="SOURCE", nargs="?")
    parser.add_argument(
        "names", metavar="NAME", nargs="*", help="a skill, a pattern, or a marketplace's plugin"
    )
    parser.add_argument(
        "-s",
        "--skill",
        metavar="NAME",
        action="append",
        default=[],
        help="the same, as other installers write it",
    )
    parser.add_argument("--all", action="store_true", help="every skill that the source offers")
    parser.add_argument("--list", action="store_true", help="only list the source's skills")
    parser.add_argument("--ref", help="a branch, tag or commit")
    parser.add_argument("--path", metavar="FOLDER", help="only this folder of the source")
    add_project(parser)
    add_conflict_flags(parser.add_mutually_exclusive_group())
    add_timeout(parser)
    add_yes_and_json(parser)


def run(arguments: argparse.Namespace) -> int:
    names = [*arguments.names, *arguments.skill]
    if names == ["*"]:  # how other installers say --all
        names, arguments.all = [], True
    needs_source = names or arguments.ref or arguments.path or arguments.list
    has_source = arguments.source is not None
    if (names and (arguments.all or arguments.list)) or (arguments.winner if has_source else needs_source):
        raise InputError(
            "usage",
            "install",
            "Those arguments do not go together.",
            Remedy("See", Command("install --help")),
        )
    request = request_of(Install, arguments, names=names)
    if not arguments.list:
        return run_request(arguments, request)
    with open_context(open_store(arguments), Onlooker(arguments), request) as context:
        _list(
            arguments, context.fetcher, locate(context.fetcher, arguments.source, request.ref, request.path)
        )
    return 0


def _list(arguments: argparse.Namespace, fetcher: Fetcher, location: Location) -> None:
    offers = fetcher.browse(location.origin)
    offers = [offer for offer in offers if location.skill is None or offer.is_called(location.skill)]
    if arguments.json:
        output.json({"skills": [offer_json(offer) for offer in offers]})
    elif offers:
        print_offers(offers)
    else:
        output.line("It offers no skills.")
