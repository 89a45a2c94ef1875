"""Turns a copy that somebody has edited back into a skill, for `resolve`."""

import os
from collections.abc import Mapping

from skilld.catalog import COPY_MARKER, Source
from skilld.catalog.files import list_files
from skilld.library.proposal import LibraryContext, Proposal
from skilld.library.transaction import replacing
from skilld.reconcile.copies import Content, read_marker
from skilld.reconcile.copies.surveying import content_reader
from skilld.system import trees
from skilld.system.paths import real_path, tilde, within


def as_source(context: LibraryContext, source: Source, copy: str) -> str:
    """Return a scratch folder that holds the source as it would be with the content of this copy.

    A copy lacks the source's symlinks, and what is no part of a skill, such as `node_modules`. Those are
    put back, unless the edit touched them.
    """
    draft = context.new_folder("skill")
    trees.copy(real_path(copy), draft, removed=(), without=(COPY_MARKER,))
    original = list_files(source.real)
    copied, edited = _identities(content_reader(context.survey).read(source)), trees.identities(draft)
    for name in original.statuses:
        path = f"{source.real}/{name}"
        if os.path.islink(path) and _part(copied, name) == _part(edited, name) and _has_room(draft, name):
            trees.erase(f"{draft}/{name}")
            trees.copy(path, f"{draft}/{name}")
    for name in set(original.left_out) - {".git", COPY_MARKER}:
        if _has_room(draft, name) and not os.path.lexists(f"{draft}/{name}"):
            trees.copy(f"{source.real}/{name}", f"{draft}/{name}")
    return draft


def _identities(content: Content) -> dict[str, str]:
    files = {name: trees.identity(path, os.stat(path)) for name, path in content.files.items()}
    return files | {name: f"link {destination}" for name, destination in content.links.items()}


def _part(identities: Mapping[str, str], folder: str) -> dict[str, str]:
    return {name: each for name, each in identities.items() if within(name, folder)}


def _has_room(draft: str, name: str) -> bool:
    """Tell whether the folder for this entry is in the draft, and not behind a symlink that the edit made."""
    folder = os.path.dirname(f"{draft}/{name}")
    return os.path.isdir(folder) and real_path(folder) == folder


def is_of_a_shell(context: LibraryContext, copy: str) -> bool:
    """Tell whether this is a copy of a trigger shell, and not of the skill itself."""
    marker = read_marker(copy)
    return marker is not None and within(marker.source, context.places.generated)


def has_source_moved_on(context: LibraryContext, source: Source, copy: str) -> bool:
    """Tell whether the source has changed since this copy was made from it."""
    marker = read_marker(copy)
    return marker is not None and marker.source_hash != content_reader(context.survey).read(source).hash


def releasing(copy: str) -> Proposal:
    """Return the part that takes the marker out of a copy, which then is a folder like any other."""
    step = replacing(f"{real_path(copy)}/{COPY_MARKER}", None)
    return Proposal(
        "", steps=(step,), lines=(f"Keep {tilde(copy)} as a skill of its own, which you can adopt.",)
    )
