"""Turns a copy that somebody has edited back into a skill, for `resolve`."""

import os
import stat
from collections.abc import Mapping

from skilld.catalog import COPY_MARKER, SKILL_FILE, Source
from skilld.catalog.tree import SPECIAL_FILE, identities_at, identity, read_tree
from skilld.library.operation import LibraryContext, Operation
from skilld.library.steps import refuse_foreign_folders, replacing
from skilld.problems import Remedy, Shell, SkilldError
from skilld.reconcile.copies import Content, read_marker
from skilld.reconcile.copy_survey import content_reader
from skilld.system import trees
from skilld.system.paths import read_link, real_path, tilde, within
from skilld.text import quote


def refuse_if_unmovable(copy: str) -> None:
    """Raise if the copy has something that can be neither compared nor moved to the trash."""
    refuse_foreign_folders(real_path(copy))
    for name, cause in sorted(read_tree(real_path(copy)).not_kept.items()):
        if cause == SPECIAL_FILE:
            path = f"{copy}/{name}"
            message = f"{tilde(path)} is a pipe, a socket or a device, which cannot go to the trash."
            raise SkilldError(
                "special-file", path, message, Remedy("Remove it first", Shell(f"rm {quote(tilde(path))}"))
            )


def as_source(context: LibraryContext, source: Source, copy: str) -> str:
    """Return a scratch folder that holds the source as it would be with the content of this copy.

    A copy lacks the source's symlinks, and what is no part of a skill, such as `node_modules`. Those are
    put back, unless the edit touched them.
    """
    draft = context.new_folder("skill")
    trees.copy(real_path(copy), draft, removed=(), without=(COPY_MARKER,))
    original = read_tree(source.real)
    copied, edited = _identities(content_reader(context.survey).read(source)), identities_at(draft)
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
    files = {name: identity(path, os.stat(path)) for name, path in content.files.items()}
    return files | {name: f"link {destination}" for name, destination in content.links.items()}


def _part(identities: Mapping[str, str], folder: str) -> dict[str, str]:
    return {name: each for name, each in identities.items() if within(name, folder)}


def _has_room(draft: str, name: str) -> bool:
    """Tell whether the folder for this entry is in the draft, and not behind a symlink that the edit made."""
    folder = os.path.dirname(f"{draft}/{name}")
    return os.path.isdir(folder) and real_path(folder) == folder


def new_link_out(source: Source, content: str) -> str | None:
    """Return a symlink in the folder `content` that leads out of it, and that the source does not have.

    From the library, a link that a sandbox has made would reach files that the sandbox itself cannot.
    """
    top = real_path(content)
    for name, status in read_tree(top).hashed().files.items():
        if not stat.S_ISLNK(status.st_mode):
            continue
        text = os.readlink(f"{top}/{name}")
        written = os.path.normpath(os.path.join(os.path.dirname(name), text))
        stays_inside = written.split("/")[0] not in ("", "..") and within(real_path(f"{top}/{name}"), top)
        if not stays_inside and text != read_link(f"{source.real}/{name}"):
            return name
    return None


def is_of_a_shell(context: LibraryContext, copy: str) -> bool:
    """Tell whether this is a copy of a trigger shell, and not of the skill itself."""
    marker = read_marker(copy)
    return marker is not None and within(marker.source, context.places.generated)


def has_source_moved_on(context: LibraryContext, source: Source, copy: str) -> bool:
    """Tell whether the source has changed since this copy was made from it."""
    marker = read_marker(copy)
    return marker is not None and marker.source_hash != content_reader(context.survey).read(source).hash


def releasing(copy: str) -> Operation:
    """Return the part that takes the marker out of a copy, which then is a folder like any other."""
    step = replacing(f"{real_path(copy)}/{COPY_MARKER}", None)
    is_skill = os.path.isfile(f"{copy}/{SKILL_FILE}")
    what = (
        "a skill of its own, which you can adopt" if is_skill else f"a plain folder. It has no {SKILL_FILE}"
    )
    return Operation("", steps=(step,), lines=(f"Keep {tilde(copy)} as {what}.",))
