"""Reads the copies in the targets, and the sources that are to be copied, so that planning needs no disk."""

import os
from collections.abc import Collection, Container, Iterable, Iterator, Mapping

from skilld.base.paths import path_and_parents
from skilld.links.copies import Content, Copies, read_marker
from skilld.links.copies.contents import ContentReader
from skilld.links.copies.hashing import Hasher
from skilld.links.observe import Listing
from skilld.links.routes import Routes
from skilld.links.survey import Library
from skilld.skills import SKILL_FILE, Source
from skilld.skills.scan import RootScan


def without_roots(
    routes: Routes, listings: Mapping[str, Listing], scans: Collection[RootScan]
) -> tuple[Routes, dict[str, Listing]]:
    """Return the routes and the listings, with nothing counted as a copy that a root has or leads to.

    A marker can travel with a folder. Whatever it says, a pass must never remove a source.
    """
    scanned = {folder for scan in scans for folder in (scan.real, *scan.categories)}
    reached = (path for scan in scans for path in _paths_reached(scan))
    holding_a_source = {step for path in reached for step in path_and_parents(path)}
    checked = {}
    for real, listing in listings.items():
        if _is_scanned(real, scanned):
            folder = listing.folder._replace(copies=False, copies_refused=listing.folder.copies)
            checked[real] = listing._replace(folder=folder, markers={})
        else:
            markers = listing.markers.items()
            free = {name: marker for name, marker in markers if f"{real}/{name}" not in holding_a_source}
            checked[real] = listing._replace(markers=free)
    return routes._replace(folders={real: listing.folder for real, listing in checked.items()}), checked


def _paths_reached(scan: RootScan) -> Iterator[str]:
    yield from (scan.real, *scan.linked_paths, *scan.unread)
    yield from (source.real for source in scan.sources)


def _is_scanned(real: str, scanned: Container[str]) -> bool:
    """Tell whether the scan of a root would take a skill in this folder for a source."""
    for step in path_and_parents(real):
        if step in scanned:
            return True
        if os.path.basename(step).startswith("."):
            return False
    return False


def survey_copies(library: Library, to_generate: Iterable[str]) -> Copies:
    """Find the edited copies, and what each wanted one should hold.

    `to_generate` are the files that the pass will write before it makes any copy.
    """
    reader, listings = content_reader(library), library.listings
    hasher = reader.hasher
    wanted = (library.layout.links[real] for real, listing in listings.items() if listing.folder.copies)
    sources = {source.path: source for links in wanted for source in links.values()}
    unwritten = set(to_generate)
    contents = {
        path: _unwritten_shell(source) if source.file in unwritten else reader.read(source)
        for path, source in sources.items()
    }
    edited = frozenset(
        f"{real}/{name}"
        for real, listing in listings.items()
        for name, marker in listing.markers.items()
        # `status` takes no lock, so a pass may have swapped the copy since its marker was read.
        if not hasher.matches(f"{real}/{name}", marker) and read_marker(f"{real}/{name}") == marker
    )
    return Copies(contents=contents, edited=edited, hashes=hasher.hashes, settled=hasher.settled)


def content_reader(library: Library) -> ContentReader:
    """Return a reader for any source, also one that no target gets a copy of."""
    hasher = Hasher(library.hashes)
    return ContentReader(library.inputs.places, library.scans, library.listings, library.mounts, hasher)


def _unwritten_shell(shell: Source) -> Content:
    return Content(folders={"": 0o755}, files={SKILL_FILE: f"{shell.real}/{SKILL_FILE}"})
