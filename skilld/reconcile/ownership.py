"""Tells skilld's links from everybody else's."""

from collections.abc import Iterable, Mapping, Sequence

from skilld.catalog import Entry
from skilld.catalog.readings import Readings
from skilld.catalog.scan import IsOurs, RootScan
from skilld.config import Root
from skilld.reconcile.ledger import Ledger
from skilld.reconcile.observe import Listing, OtherLink
from skilld.reconcile.routes import Folder, Role
from skilld.system.hanging import Mounts
from skilld.system.paths import within, within_any


def links_in_roots(
    roots: Sequence[Root], listings: Mapping[str, Listing], ledger: Ledger, generated: str, mounts: Mounts
) -> IsOurs:
    """For the scan of a root that is also a target: which symlinks there are not sources."""
    places = {root.name: {root.path, mounts.real(root.path)} for root in roots}
    anywhere = {generated}.union(*places.values())

    def is_ours(root: Root, folder: str, name: str) -> bool:
        listing = listings.get(folder)
        if listing is None or name not in listing.links:
            return False
        if ledger.owns(folder, name, listing.links[name]):
            return True
        destination = listing.destination(name)
        return within_any(destination, anywhere) and not within_any(destination, places[root.name])

    return is_ours


class Ownership:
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
        self._link_names: dict[str, set[str]] | None = None
        self._scans = [scan for scan in scans if not scan.failure]
        self._roots = {path for scan in self._scans for path in (scan.root.path, scan.real)}
        self._hops = frozenset().union(*(scan.via_links for scan in self._scans))

    def in_root(self, path: str) -> bool:
        """Whether the path is in a root that can be read."""
        return within_any(path, self._roots)

    def carries_a_source(self, folder: Folder, name: str) -> bool:
        """Whether some source is reached through this link, and would vanish or loop without it."""
        return f"{folder.real}/{name}" in self._hops

    def owns(self, folder: Folder, name: str, stray: OtherLink) -> bool:
        return self.ledger.owns(folder.real, name, stray.text) or self.recognises(folder, name, stray)

    def recognises(self, folder: Folder, name: str, stray: OtherLink) -> bool:
        """Whether the link is ours by where it points, whatever the ledger says."""
        if within(stray.destination, self._generated):
            return True
        if folder.claim and folder.claim.recognises(name, stray.text):
            return True
        # In a folder that skilld would never link in, such a link serves some agent that it does not.
        if folder.role < Role.PRIVATE:
            return False
        if any(
            within(folder.real, scan.real) and within(stray.destination, scan.real) for scan in self._scans
        ):
            return False
        last = self._last.get(stray.destination)
        return bool(last and last.is_source and last.link == name) or name in self._names_of(stray.real)

    def _names_of(self, real: str) -> set[str]:
        if self._link_names is None:
            self._link_names = {}
            for entry in self._entries:
                self._link_names.setdefault(entry.source.real, set()).add(entry.source.link)
        return self._link_names.get(real, set())
