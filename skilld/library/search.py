"""`search`: the local library, and the catalogs in the config."""

from collections.abc import Sequence
from typing import NamedTuple

from skilld.library.proposal import LibraryContext
from skilld.library.sources.fetcher import Fetcher
from skilld.problems import Problem, SkilldError


class Match(NamedTuple):
    name: str
    description: str
    where: str  # a root's or a catalog's name, or `found`
    local: bool
    installed: bool


def search(
    context: LibraryContext, fetcher: Fetcher, words: Sequence[str], local_only: bool
) -> tuple[list[Match], list[Problem]]:
    """Every word must be in the name, the description or a tag. One catalog that fails hides no other."""
    folds = [word.casefold() for text in words for word in text.split()]

    def matches(*texts: str) -> bool:
        return all(word in " ".join(texts).casefold() for word in folds)

    local = [
        *(
            (entry.source.name, entry.source.description, entry.source.root.name)
            for entry in context.catalog.entries
        ),
        *((each.name, each.description, "found") for each in context.survey.found),
    ]
    results = [
        Match(name, description, where, True, True)
        for name, description, where in local
        if matches(name, description)
    ]
    have = {name.casefold() for name, _, _ in local}
    problems = []
    for catalog in () if local_only else context.config.catalogs:
        try:
            offers = fetcher.browse(fetcher.locate(catalog.name), max(folds, key=len, default=""))
        except SkilldError as failure:
            problems.append(
                failure.problem._replace(message=f"Catalog {catalog.name}: {failure.problem.message}")
            )
            continue
        results += (
            Match(offer.name, offer.description, catalog.name, False, offer.name.casefold() in have)
            for offer in {offer.name: offer for offer in reversed(offers)}.values()
            if matches(offer.name, offer.description, *offer.tags)
        )
    return sorted(
        results,
        key=lambda match: (
            not all(word in match.name.casefold() for word in folds),
            not match.local,
            match.name,
        ),
    ), problems
