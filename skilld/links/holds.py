"""Finds the held paths: the roots, and folders in roots, that cannot be read just now.

Links into a held path stay, and no shadowed source takes the name of a skill that was there.
"""

import os
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from skilld.base.hanging import HUNG_REMEDY
from skilld.base.paths import tilde, within, within_any
from skilld.base.problems import Problem, Remedy, RemedyStep, Shell, error, reason
from skilld.base.requests import Sync
from skilld.base.text import plural
from skilld.links.ledger import Ledger
from skilld.links.observe import Listing
from skilld.skills import Source
from skilld.skills.readings import Readings
from skilld.skills.scan import RootScan, source_of

_GIVE_UP = RemedyStep(
    "If it is gone for good", Sync(force=True), button="If it is gone for good, force a pass"
)


class Holds(NamedTuple):
    paths: frozenset[str]
    sources: tuple[Source, ...]  # what is known to be in them, from the last pass and from the links
    absent: frozenset[str]  # real paths of roots that a pass must not create
    problems: tuple[Problem, ...]


def find_holds(
    scans: Sequence[RootScan], listings: Collection[Listing], ledger: Ledger, last: Readings, release: bool
) -> Holds:
    """Return what the scans could not read. With `release`, a path that is merely missing is not held."""
    paths: set[str] = set()
    sources: list[Source] = []
    absent: set[str] = set()
    problems: list[Problem] = []
    for scan in scans:
        held = frozenset((scan.root.path, scan.real)) if scan.failure else scan.unread
        if not release:
            held |= scan.maybe_unmounted
        linked = list(_linked_sources(held, scan, listings)) if held else []
        if scan.missing and release:
            held, linked = frozenset(), []
        if scan.missing and scan.root.optional and not linked:
            continue
        if scan.failure:
            absent.add(scan.real)
            problems.append(_root_unavailable(scan, scan.failure, len(linked)))
        if held:
            paths |= held
            served = _names_served_otherwise(held, scans, listings, ledger) if linked else set()
            # Somebody's link, or an edited copy, can outlast its source. It must not take a name away.
            current = (source for source in linked if source.link.casefold() not in served)
            known = (*current, *_remembered_sources(held, scan, last))
            sources += {source.path: source for source in known}.values()
    return Holds(frozenset(paths), tuple(sources), frozenset(absent), tuple(problems))


def _linked_sources(held: frozenset[str], scan: RootScan, listings: Iterable[Listing]) -> Iterator[Source]:
    """Yield a source for each link into one of the root's held paths, and for each copy from there."""
    prefixes, starts = (scan.root.path, scan.real), tuple(held)
    for listing in listings:
        for name, marker in listing.markers.items():
            if (path := marker.source).startswith(starts) and within_any(path, held):
                yield Source(name=name, link=name, root=scan.root, path=path, real=path, parent_folders=())
        for name, text in listing.links.items():
            if (text[0] != "/" or text.startswith(prefixes)) and within_any(listing.destination(name), held):
                path = listing.destination(name)
                if not within(path, scan.root.path) and within(path, scan.real):
                    path = os.path.normpath(scan.root.path + path.removeprefix(scan.real))
                yield Source(name=name, link=name, root=scan.root, path=path, real=path, parent_folders=())


def _names_served_otherwise(
    held: frozenset[str], scans: Iterable[RootScan], listings: Iterable[Listing], ledger: Ledger
) -> set[str]:
    """Return the names that a readable source has won already, as the ledger or a link to it shows."""
    readable = {path: each for scan in scans for each in scan.sources for path in (each.path, each.real)}
    names = set()
    for listing in listings:
        origins = {name: listing.destination(name) for name in listing.links}
        origins |= {name: marker.source for name, marker in listing.markers.items()}
        names |= {
            name for name, path in origins.items() if path in readable and readable[path].is_called(name)
        }
        if not listing.folder.checkout_folder:  # whose links lead to the checkout's own skills
            real = listing.folder.real
            for name, text in ledger.links.get(real, {}).items():
                if not within_any(os.path.normpath(os.path.join(real, text)), held):
                    names.add(name)
    readable_names = {name.casefold() for each in readable.values() for name in (each.name, each.link)}
    return readable_names.intersection(map(str.casefold, names))


def _remembered_sources(held: frozenset[str], scan: RootScan, last: Readings) -> Iterator[Source]:
    """Yield the sources that the last pass saw in the held paths."""
    for path, reading in last.items():
        if reading.is_source and within_any(path, held):
            yield source_of(reading, scan.root, path, path)


def _root_unavailable(scan: RootScan, failure: OSError, links: int) -> Problem:
    root = scan.root
    state = "is missing" if scan.missing else f"cannot be read: {reason(failure)}"
    kept = f" Its {plural(links, 'link')} will stay until it is back." if links else ""
    if scan.hangs:
        remedy = Remedy(HUNG_REMEDY)
    elif not scan.missing:
        remedy = Remedy("Make it a folder that you can read.")
    elif links:
        remedy = Remedy("Mount or restore it.", _GIVE_UP)
    else:
        remedy = Remedy("Create it, fix its `path` in the config, or give it", Shell("optional = true"))
    message = f"Root {root.name} ({tilde(root.path)}) {state}.{kept}"
    return error("root-unavailable", root.path, message, remedy, drift=bool(links))
