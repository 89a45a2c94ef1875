"""Serves the Install view: searches the catalogs, lists what a source offers, and proposes to install."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from skilld.actions.library import open_library
from skilld.actions.outdated import remember_offers
from skilld.engine.store import Store
from skilld.library import installing
from skilld.library.operation import LibraryContext, Operation
from skilld.library.search import search
from skilld.library.sources.choosing import first_of_each_name
from skilld.library.sources.fetcher import DEFAULT_TIMEOUT, Fetcher
from skilld.library.sources.locating import locate
from skilld.problems import problems_json
from skilld.system.paths import tilde
from skilld.web.server import Fields

Afterwards = Callable[[], None]  # what is left to do once a proposal has been applied


@contextmanager
def _no_meter(_: str) -> Iterator[Callable[[int, int | None], None]]:
    yield lambda *_: None


def fetcher_for(context: LibraryContext) -> Fetcher:
    return Fetcher(context, DEFAULT_TIMEOUT, _no_meter)


def search_catalogs(store: Store, fields: Fields) -> dict[str, object]:
    with open_library(store) as context:
        fetcher = fetcher_for(context)
        matches, problems = search(context, fetcher, [fields.text("words")], local_only=False)
        offered = [match for match in matches if not match.local]
        origins = {where: locate(fetcher, where).origin for where in {match.where for match in offered}}
    results = [{**match._asdict(), "origin": tilde(origins[match.where].short)} for match in offered]
    return {"results": results, "problems": problems_json(problems)}


def offers(store: Store, fields: Fields) -> dict[str, object]:
    """Return what a source has, in the form of a search's results."""
    source = fields.text("source")
    with open_library(store) as context:
        fetcher, survey = fetcher_for(context), context.survey
        location = locate(fetcher, source)
        offered = sorted(fetcher.browse(location.origin), key=lambda each: bool(each.fault or each.withheld))
    results = [
        {
            "name": offer.name,
            "description": offer.description,
            "where": source,
            "origin": tilde(location.origin.short),
            "installed": bool(survey.catalog.called(offer.name) or survey.found_called(offer.name)),
            "fault": offer.fault.problem.message if offer.fault else None,
            "withheld": offer.withheld or None,
        }
        for offer in first_of_each_name(offered)
        if location.skill is None or offer.is_called(location.skill)
    ]
    return {"results": results, "problems": []}


def propose_install(store: Store, context: LibraryContext, fields: Fields) -> tuple[Operation, Afterwards]:
    """Propose to install the skills in `names`, or with none all that the source offers."""
    fetcher = fetcher_for(context)
    names = fields.texts("names")
    location = locate(fetcher, fields.text("source"))
    proposal = installing.install(context, fetcher, location, names, everything=not names)
    return proposal, partial(remember_offers, store, fetcher, location.origin)
