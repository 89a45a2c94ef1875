"""Searches the local library, and the catalogs in the config."""

import argparse
import sqlite3
import sys
from collections.abc import Sequence
from typing import NamedTuple

from skilld.base.problems import Problem, problems_json
from skilld.base.requests import Install
from skilld.base.text import one_line
from skilld.config import Root
from skilld.index import ranking
from skilld.library.fetching.choosing import first_of_each_name, in_catalogs
from skilld.library.fetching.fetcher import Fetcher
from skilld.library.fetching.offers import Offer
from skilld.library.proposing import open_context
from skilld.library.terminal import Onlooker, add_timeout
from skilld.links.store import Store
from skilld.operations.operation import LibraryContext
from skilld.skills import SKILL_FILE, Found, Source
from skilld.skills.lock_file import Origin
from skilld.suggest import indexing
from skilld.terminal import output
from skilld.terminal.arguments import Subcommand, add_json, add_verbose, open_store

_MOST_SHOWN = 20


class Match(NamedTuple):
    """One result of a search."""

    name: str
    description: str
    where: str  # a root's or a catalog's name, or `found`
    local: bool
    installed: bool


def search(
    store: Store, context: LibraryContext, fetcher: Fetcher, words: Sequence[str], local_only: bool
) -> tuple[list[Match], list[Problem]]:
    """Return the skills that fit the words, which may be a sentence, best first.

    Also return a problem for each catalog that could not be read. The others are still searched.
    """
    text, local = " ".join(words), _local_skills(context)
    local_names = {skill.name.casefold() for skill in local.values()}

    def browse(catalog: Origin) -> list[Offer]:
        # A Supermarket can only match a piece of text, so for more than one word all of it is ranked here.
        offers = fetcher.browse(catalog, text if len(text.split()) == 1 else "")
        return first_of_each_name(offer for offer in offers if not (offer.fault or offer.withheld))

    by_catalog, problems = ({}, []) if local_only else in_catalogs(fetcher, browse)
    offered = [(catalog, offer) for catalog, offers in by_catalog.items() for offer in offers]

    def rank(db: sqlite3.Connection) -> list[Match]:
        matches = {rowid: local[file] for file, rowid in indexing.rowids(db).items()}
        for rowid, (catalog, offer) in enumerate(offered, max(matches, default=0) + 1):
            ranking.add(db, rowid, offer.name, offer.description, " ".join(offer.tags))
            installed = offer.name.casefold() in local_names
            matches[rowid] = Match(offer.name, offer.description, catalog, local=False, installed=installed)
        return [matches[rowid] for rowid, _ in ranking.rank(db, text)]

    return indexing.with_index(context.library, store, rank), problems


def _local_skills(context: LibraryContext) -> dict[str, Match]:
    """Return every source and every found skill, by the path of its SKILL.md."""
    skills: list[tuple[Source | Found, str]] = [(found, "found") for found in context.library.found]
    skills += ((source, source.root.name) for source in context.library.with_plugins().sources.all)
    return {
        f"{skill.path}/{SKILL_FILE}": Match(skill.name, skill.description, where, local=True, installed=True)
        for skill, where in skills
    }


def _place_of(match: Match, managed: Root) -> str:
    if not match.local:
        return f"catalog {match.where}"
    return "your library" if match.where == managed.name else match.where


def _configure_search(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("words", metavar="WORD", nargs="+", help="some words, or a whole sentence")
    add_verbose(parser)
    parser.add_argument("--local", action="store_true", help="leave the catalogs out")
    add_timeout(parser)
    add_json(parser)


def _run_search(arguments: argparse.Namespace) -> int:
    store = open_store(arguments)
    with open_context(store, Onlooker(arguments)) as context:
        matches, problems = search(store, context.library, context.fetcher, arguments.words, arguments.local)
    if arguments.json:
        output.json({"results": [match._asdict() for match in matches], "problems": problems_json(problems)})
    elif matches:
        matches, more = (matches, []) if arguments.verbose else (matches[:_MOST_SHOWN], matches[_MOST_SHOWN:])
        managed = context.library.config.roots[0]
        rows = [(match.name, _place_of(match, managed), one_line(match.description)) for match in matches]
        output.table(("NAME", "WHERE", "DESCRIPTION"), rows)
        if more:
            output.line(f"... and {len(more):,} that fit less well. To see them all, add -v.")
        if new := next((match for match in matches if not match.installed), None):
            output.line()
            output.line(f"Install one:  {Install(new.where, (new.name,))}")
    else:
        output.line(
            "Nothing matches.",
            "" if context.library.config.catalogs else " The config has no [[catalogs]] to search.",
        )
    output.problems(problems, sys.stderr)
    return int(bool(problems))


SEARCH_COMMAND = Subcommand(
    description="Search your own skills and the config's catalogs. The most relevant comes first.",
    example="skilld search pdf forms",
    configure=_configure_search,
    run=_run_search,
)
