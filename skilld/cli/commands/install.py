"""`skilld install`."""

import argparse

from skilld.actions.follow_lock import plan_following_lock
from skilld.actions.outdated import remember_offers
from skilld.actions.project import install_own_skills, means_own_skills
from skilld.cli import output
from skilld.cli.asking import can_ask
from skilld.cli.common import open_store
from skilld.cli.offers import offer_json, pick, print_offers
from skilld.cli.parser import add_project
from skilld.cli.projects import open_library_or_project
from skilld.cli.proposals import (
    add_timeout,
    add_yes_and_json,
    confirm_and_apply,
    fetcher_for,
    stdout_unless_json,
)
from skilld.cli.updates import add_conflict_flags, edit_policy, review_and_apply
from skilld.library import installing
from skilld.library.name_clashes import with_name_clashes
from skilld.library.operation import Operation
from skilld.library.project_links import for_project
from skilld.library.sources.choosing import SeveralOffersError, choose_from
from skilld.library.sources.fetcher import Fetcher
from skilld.library.sources.locating import Location, locate
from skilld.problems import InputError, Remedy
from skilld.requests import Command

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
    store = open_store(arguments)
    with open_library_or_project(arguments, store) as context:
        fetcher = fetcher_for(context, arguments)
        if not has_source:
            plan = plan_following_lock(store, fetcher, edit_policy(arguments))
            return review_and_apply(arguments, store, context, plan, "install")
        if not arguments.list and means_own_skills(context, arguments.source):
            proposal = install_own_skills(fetcher, [arguments.source, *names])
            return confirm_and_apply(arguments, store, for_project(context, proposal))
        location = locate(fetcher, arguments.source, arguments.ref, arguments.path)
        if arguments.list:
            _list(arguments, fetcher, location)
            return 0
        proposal = with_name_clashes(context, _propose(arguments, fetcher, location, names))
        code = confirm_and_apply(arguments, store, for_project(context, proposal))
        if proposal.locked:
            remember_offers(store, fetcher, location.origin)
        return code


def _propose(
    arguments: argparse.Namespace, fetcher: Fetcher, location: Location, names: list[str]
) -> Operation:
    """Propose to install the named skills. On a terminal, let the user pick if they have named none."""
    try:
        return installing.install(fetcher.context, fetcher, location, names, arguments.all)
    except SeveralOffersError as several:
        if arguments.yes or not can_ask():
            raise
        offers = several.offers
    with stdout_unless_json(arguments):
        picked = pick(offers)
    return installing.install_chosen(fetcher.context, fetcher, choose_from(fetcher, picked))


def _list(arguments: argparse.Namespace, fetcher: Fetcher, location: Location) -> None:
    offers = fetcher.browse(location.origin)
    offers = [offer for offer in offers if location.skill is None or offer.is_called(location.skill)]
    if arguments.json:
        output.json({"skills": [offer_json(offer) for offer in offers]})
    elif offers:
        print_offers(offers)
    else:
        output.line("It offers no skills.")
