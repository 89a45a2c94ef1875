"""Reads the copies in the targets, and the sources that are to be copied, so that planning needs no disk."""

import os
from collections import defaultdict
from collections.abc import Collection, Container, Iterable, Iterator, Mapping, Sequence

from skilld.base.paths import path_and_parents
from skilld.links.copies import Content, Copies, Marker, RightCopies, read_marker
from skilld.links.copies.contents import ContentReader
from skilld.links.copies.hashing import Hasher
from skilld.links.observe import Listing
from skilld.links.routes import Routes
from skilld.links.survey import Library, Survey
from skilld.skills import SKILL_FILE, Source
from skilld.skills.scan import RootScan


def without_roots(
    routes: Routes, listings: Mapping[str, Listing], scans: Collection[RootScan]
) -> tuple[Routes, dict[str, Listing]]:
    """Return the routes and the listings, with nothing counted as a copy that a root has or leads to.

    A marker can travel with a folder. Whatever it says, a pass must never remove a source.
    """
    scanned = {folder for scan in scans for folder in (scan.real, *scan.categories)}
    starts = tuple(real for real, listing in listings.items() if listing.markers)
    reached = (path for scan in scans for path in _paths_reached(scan) if path.startswith(starts))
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


def survey_copies(library: Library, to_generate: Iterable[str], right: RightCopies) -> Copies:
    """Find the edited copies, and what each wanted one should hold.

    `to_generate` are the files that the pass will write before it makes any copy.
    """
    reader, unwritten = content_reader(library), set(to_generate)
    hasher, contents = reader.hasher, {}
    unread: set[str] = set()  # the copies that the plan will leave alone, whatever they hold
    for source, copies in _wanted_copies(library):
        read_from = right.read_from.get(source.path, frozenset())
        markers = [
            library.listings[real].markers.get(name) if name in right.markers.get(real, ()) else None
            for real, name in copies
        ]
        if source.file in unwritten:
            contents[source.path] = _unwritten_shell(source)
        elif source.real in read_from and (digest := _hash_copied(source, markers)):
            contents[source.path] = Content(hash=digest, read_from=read_from)
            unread.update(f"{real}/{name}" for real, name in copies)
            hasher.keep(source.real)
        else:
            contents[source.path] = reader.read(source)
    edited = set()
    for real, listing in library.listings.items():
        for name, marker in listing.markers.items():
            if (path := f"{real}/{name}") in unread:
                hasher.keep(path)
            # `status` takes no lock, so a pass may have swapped the copy since its marker was read.
            elif not hasher.matches(path, marker) and read_marker(path) == marker:
                edited.add(path)
    return Copies(contents, frozenset(edited), hasher.hashes, hasher.settled, frozenset(hasher.large))


def _wanted_copies(library: Library) -> Iterable[tuple[Source, list[tuple[str, str]]]]:
    """Return each source that is to be copied, with the real folder and the name of each of its copies."""
    wanted: dict[str, tuple[Source, list[tuple[str, str]]]] = {}
    for real, listing in library.listings.items():
        for name, source in library.layout.links[real].items() if listing.folder.copies else ():
            wanted.setdefault(source.path, (source, []))[1].append((real, name))
    return wanted.values()


def _hash_copied(source: Source, markers: Sequence[Marker | None]) -> str | None:
    """Return the hash that the source had, if these are all markers of copies of it in that one state."""
    hashes = {marker.source_hash if marker and marker.source == source.path else None for marker in markers}
    return hashes.pop() if len(hashes) == 1 else None


def right_copies(survey: Survey) -> RightCopies:
    """Return the copies that are as they should be, and that only a change to a watched path can outdate."""
    markers: dict[str, dict[str, Marker]] = defaultdict(dict)
    read_from, copies = {}, survey.copies
    for source, places in _wanted_copies(survey):
        content, paths = copies.contents[source.path], [f"{real}/{name}" for real, name in places]
        found = [survey.listings[real].markers.get(name) for real, name in places]
        is_settled = all(path in copies.hashes for path in (source.real, *paths))
        is_sound = not content.gaps and copies.edited.isdisjoint(paths)
        if is_settled and is_sound and _hash_copied(source, found) == content.hash:
            read_from[source.path] = content.read_from
            for real, name in places:
                markers[real][name] = survey.listings[real].markers[name]
    return RightCopies(markers, read_from)


def content_reader(library: Library) -> ContentReader:
    """Return a reader for any source, also one that no target gets a copy of."""
    hasher = Hasher(library.hashes)
    return ContentReader(library.inputs.places, library.scans, library.listings, library.mounts, hasher)


def _unwritten_shell(shell: Source) -> Content:
    return Content(folders={"": 0o755}, files={SKILL_FILE: f"{shell.real}/{SKILL_FILE}"})
