"""Tells skilld's links from everybody else's."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from enum import Enum, auto
from functools import cached_property

from skilld.base.hanging import RemoteMounts
from skilld.base.paths import within, within_any
from skilld.base.requests import PLUGIN
from skilld.config import Root
from skilld.links.copies import DAMAGED, Marker
from skilld.links.ledger import Ledger
from skilld.links.observe import Listing, OtherLink
from skilld.links.routes import Folder, Role
from skilld.skills import Entry, Source
from skilld.skills.readings import Readings
from skilld.skills.scan import IsOurs, RootScan


def links_in_roots(
    roots: Sequence[Root],
    listings: Mapping[str, Listing],
    ledger: Ledger,
    generated: str,
    mounts: RemoteMounts,
) -> IsOurs:
    """Return a test for whether a symlink in a root is one of skilld's links, and so is not a source.

    This matters where a root is also a target. A link there is skilld's if the ledger says so, or if it
    points into another root or at a generated file.
    """
    root_paths = {root.name: {root.path, mounts.real(root.path)} for root in roots}
    link_destinations = {generated}.union(*root_paths.values())

    def is_ours(root: Root, folder: str, name: str) -> bool:
        listing = listings.get(folder)
        if listing is None or name not in listing.links:
            return False
        if ledger.owns(folder, name, listing.links[name]):
            return True
        destination = listing.destination(name)
        in_own_root = within_any(destination, root_paths[root.name])
        return within_any(destination, link_destinations) and not in_own_root

    return is_ours


class Standing(Enum):
    """What a link is to a pass, if it is not exactly the layout's. The first that applies counts."""

    HELD = auto()  # it leads into a root or a checkout that cannot be read just now
    EQUIVALENT = auto()  # it leads straight to the wanted source by another text, as Stow's relative links do
    CARRIER = auto()  # some source is reached through it, and would vanish or loop without it
    OURS = auto()
    OTHERS = auto()


class Ownership:
    """Answers the plan's questions about whose a link is, from the ledger and the sources."""

    def __init__(
        self,
        ledger: Ledger,
        entries: Sequence[Entry],
        scans: Iterable[RootScan],
        last: Readings,
        generated: str,
    ) -> None:
        self.ledger = ledger
        self._entries = entries
        self._last = last
        self._generated = generated
        self._scans = [scan for scan in scans if not scan.failure]
        self._roots = {path for scan in self._scans for path in (scan.root.path, scan.real)}
        self._links_to_sources = frozenset().union(*(scan.via_links for scan in self._scans))

    def in_root(self, path: str) -> bool:
        """Tell whether the path is in a root that can be read."""
        return within_any(path, self._roots)

    def carries_a_source(self, folder: Folder, name: str) -> bool:
        return f"{folder.real}/{name}" in self._links_to_sources

    def standing(
        self, folder: Folder, name: str, link: OtherLink, wanted: Source | None, held: Collection[str]
    ) -> Standing:
        """Tell what a link is. `wanted` is the source that the layout has under its name."""
        if within_any(link.destination, held) or within_any(link.real, held) or folder.holds(name, link.text):
            return Standing.HELD
        if wanted and _is_equivalent(link, wanted):
            return Standing.EQUIVALENT
        if self.carries_a_source(folder, name):
            return Standing.CARRIER
        if wanted:
            is_ours = self.ledger.owns(folder.real, name, link.text) or _is_to_old_checkout(
                folder, link, wanted
            )
        else:
            is_ours = self.ledger.wrote(folder.real, name, link.text)
        return Standing.OURS if is_ours or self._recognises(folder, name, link) else Standing.OTHERS

    def foreign(
        self,
        listing: Listing,
        wanted: Mapping[str, Source],
        held: Collection[str],
        follow: Callable[[Listing, str], OtherLink],
        force: bool,
    ) -> Iterator[str]:
        """Yield the names of other people's folders, and of their working links that a pass leaves."""
        yield from (
            name for name, is_folder in listing.non_links.items() if is_folder and name not in listing.markers
        )
        for name, _ in listing.links.items() - self.ledger.links.get(listing.folder.real, {}).items():
            if name not in wanted or not (force or wanted[name].path == listing.links[name]):
                link = follow(listing, name)
                standing = self.standing(listing.folder, name, link, wanted.get(name), held)
                if standing is Standing.OTHERS and not (link.dangling or link.hung_mount):
                    yield name

    def _recognises(self, folder: Folder, name: str, link: OtherLink) -> bool:
        """Tell whether the link is skilld's by where it points, whatever the ledger says."""
        if within(link.destination, self._generated):
            return True
        if folder.checkout_folder and folder.checkout_folder.recognises(name, link.text):
            return True
        # In a folder that skilld would never link in, a link to a source is somebody's own arrangement.
        if folder.role < Role.PRIVATE:
            return False
        # A link from one place in a root to another is part of that root.
        if any(
            within(folder.real, scan.real) and within(link.destination, scan.real) for scan in self._scans
        ):
            return False
        last = self._last.get(link.destination)
        # A plugin that was read may never have been shared, and a link to it is then the user's.
        was_linked = last and last.is_source and last.link == name and not last.root.startswith(PLUGIN)
        return bool(was_linked) or (link.real, name) in self._link_names

    def owns_copy(self, folder: Folder, name: str, marker: Marker) -> bool:
        """Tell whether this home made the copy, by the ledger or by the source that its marker names."""
        if self.ledger.owns(folder.real, name, marker.source):
            return True
        if folder.checkout_folder and folder.checkout_folder.recognises(name, marker.source):
            return True
        is_from_here = self.in_root(marker.source) or within(marker.source, self._generated)
        return folder.role >= Role.PRIVATE and (is_from_here or marker == DAMAGED)

    @cached_property
    def _link_names(self) -> set[tuple[str, str]]:
        """The real path and the link name of each source. Most passes never need them."""
        return {(source.real, source.link) for source, _, _ in self._entries}


def _is_equivalent(link: OtherLink, source: Source) -> bool:
    return link.real == source.real and (not link.via_links or link.destination in (source.path, source.real))


def _is_to_old_checkout(folder: Folder, link: OtherLink, source: Source) -> bool:
    """Tell whether the link leads to this skill in a checkout that this one was moved or copied from."""
    path_in_checkout = source.path.removeprefix(source.root.path)
    is_from_checkout = folder.checkout_folder and source.root.path in folder.checkout_folder.checkouts
    if not (is_from_checkout and link.text.startswith("/") and link.text.endswith(path_in_checkout)):
        return False
    return link.dangling or folder.role is Role.LEDGER_ONLY
