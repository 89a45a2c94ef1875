"""Searches the local library, and the catalogs in the config."""

import argparse
import sys
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from skilld.base.problems import Problem, SkilldError, problems_json
from skilld.base.requests import Install
from skilld.base.text import one_line
from skilld.library.fetching.choosing import first_of_each_name, locate
from skilld.library.fetching.fetcher import Fetcher
from skilld.library.fetching.offers import Offer
from skilld.library.proposing import open_context
from skilld.library.terminal import Onlooker, add_timeout
from skilld.operations.operation import LibraryContext
from skilld.terminal import output
from skilld.terminal.arguments import Subcommand, add_json, open_store


class Match(NamedTuple):
    """One result of a search."""

    name: str
    description: str
    where: str  # a root's or a catalog's name, or `found`
    local: bool
    installed: bool


def search(
    context: LibraryContext, fetcher: Fetcher, words: Sequence[str], local_only: bool
) -> tuple[list[Match], list[Problem]]:
    """Return the skills that have every word in their name, description or tags, best first.

    Also return a problem for each catalog that could not be read. The others are still searched.
    """
    terms = [word.casefold() for text in words for word in text.split()]
    local = _local_skills(context)
    local_names = {skill.name.casefold() for skill in local}
    results = [skill for skill in local if _has_all(terms, skill.name, skill.description)]
    problems = []
    catalogs = () if local_only else context.config.catalogs

    def browse(catalog: str) -> list[Offer]:
        offers = fetcher.browse(locate(fetcher, catalog).origin, max(terms, key=len, default=""))
        return first_of_each_name(offer for offer in offers if not (offer.fault or offer.withheld))

    jobs = [partial(browse, catalog.name) for catalog in catalogs]
    for catalog, offers in zip(catalogs, fetcher.side_by_side("Searching", jobs), strict=True):
        if isinstance(offers, SkilldError):
            message = f"Catalog {catalog.name}: {offers.problem.message}"
            problems.append(offers.problem._replace(message=message))
            continue
        results += (
            Match(
                name=offer.name,
                description=offer.description,
                where=catalog.name,
                local=False,
                installed=offer.name.casefold() in local_names,
            )
            for offer in offers
            if _has_all(terms, offer.name, offer.description, *offer.tags)
        )
    # A match in the name comes first, and then a local skill.
    results.sort(key=lambda match: (not _has_all(terms, match.name), not match.local, match.name))
    return results, problems


def _local_skills(context: LibraryContext) -> list[Match]:
    """Return every source and every found skill."""
    sources = [entry.source for entry in context.sources.entries]
    skills = [(source.name, source.description, source.root.name) for source in sources]
    skills += ((found.name, found.description, "found") for found in context.library.found)
    return [
        Match(name=name, description=description, where=where, local=True, installed=True)
        for name, description, where in skills
    ]


def _has_all(terms: Sequence[str], *texts: str) -> bool:
    """Tell whether each of the case-folded terms is in one of the texts."""
    text = " ".join(texts).casefold()
    return all(term in text for term in terms)


def _configure_search(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("words", metavar="WORD", nargs="+", help="all must match")
    parser.add_argument("--local", action="store_true", help="leave the catalogs out")
    add_timeout(parser)
    add_json(parser)


def _run_search(arguments: argparse.Namespace) -> int:
    with open_context(open_store(arguments), Onlooker(arguments)) as context:
        matches, problems = search(context.library, context.fetcher, arguments.words, arguments.local)
    if arguments.json:
        output.json({"results": [match._asdict() for match in matches], "problems": problems_json(problems)})
    elif matches:
        rows = [
            (m.name, m.where if m.local else f"catalog {m.where}", one_line(m.description)) for m in matches
        ]
        output.table(("NAME", "WHERE", "DESCRIPTION"), rows)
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
    description="Search your own skills and the config's catalogs, by name and description.",
    example="skilld search pdf forms",
    configure=_configure_search,
    run=_run_search,
)
