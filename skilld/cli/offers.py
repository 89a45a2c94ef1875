"""Lists what a source offers, and lets the user pick from that on a terminal."""

import re
from collections.abc import Sequence

from skilld.cli import output
from skilld.cli.asking import ask
from skilld.library.sources.offers import Offer
from skilld.problems import SkilldError
from skilld.text import one_line

_MOST_SHOWN = 40


def offer_json(offer: Offer) -> dict[str, object]:
    return {
        "name": offer.name,
        "description": offer.description,
        "path": offer.origin.path,
        "plugin": offer.plugin or None,
        "offered": not (offer.withheld or offer.fault),
        "note": _note(offer) or None,
    }


def _note(offer: Offer) -> str:
    if offer.fault:
        return offer.fault.problem.message
    return "a plugin in another repository" if offer.unfetched else offer.withheld


def print_offers(offers: Sequence[Offer], numbers: Sequence[int] = ()) -> None:
    """Print a table of the offers, each with its number if those are given."""
    columns = {
        "#": [str(number) for number in numbers],
        "NAME": [offer.name for offer in offers],
        "PLUGIN": [offer.plugin for offer in offers],
    }
    columns = {header: cells for header, cells in columns.items() if any(cells)}
    columns["DESCRIPTION"] = [
        (f"[{_note(offer)}] " if _note(offer) else "") + one_line(offer.description) for offer in offers
    ]
    output.table(list(columns), list(zip(*columns.values(), strict=True)))


def pick(offers: Sequence[Offer]) -> list[Offer]:
    """Ask which of the offers to install. Raise if the user picks none."""
    answer = "/"
    while answer:
        if answer.startswith("/"):
            _show_matches(offers, answer[1:].casefold().split())
        elif picked := _picked(offers, answer):
            return picked
        answer = ask("Which? Give numbers such as 1 3-5, names, plugins or `all`; or /WORD to search. [none]")
    raise SkilldError("declined", "command", "Nothing was installed.", "Pick at least one skill.")


def _show_matches(offers: Sequence[Offer], words: Sequence[str]) -> None:
    matches = {
        number: offer
        for number, offer in enumerate(offers, 1)
        if all(word in f"{offer.name} {offer.plugin} {offer.description}".casefold() for word in words)
    }
    numbers = list(matches)[:_MOST_SHOWN]
    if numbers:
        print_offers([matches[number] for number in numbers], numbers)
    else:
        output.line("Nothing matches.")
    if hidden := len(matches) - len(numbers):
        output.line(f"... and {hidden:,} more. Search with /WORD, or see them all with --list.")


def _picked(offers: Sequence[Offer], answer: str) -> list[Offer]:
    """Return the offers that an answer means. If a word of it means none, say so and return nothing."""
    picked: list[Offer] = []
    for word in answer.replace(",", " ").split():
        if numbers := re.fullmatch(r"([0-9]{1,9})(?:-([0-9]{1,9}))?", word):
            first, last = int(numbers[1]), int(numbers[2] or numbers[1])
            meant = list(offers[first - 1 : last]) if first >= 1 and last <= len(offers) else []
        else:
            meant = [offer for offer in offers if offer.is_called(word)]
            meant = meant or [offer for offer in offers if word.lower() == "all" or offer.plugin == word]
        if not meant:
            output.line(f"{word} is not in the list.")
            return []
        picked += meant
    return picked
