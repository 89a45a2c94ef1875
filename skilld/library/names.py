"""Checks a name that the managed root is about to get, and says what it means for the other roots."""

import os

from skilld.catalog import State
from skilld.catalog.tree import digest_at
from skilld.library.operation import LibraryContext
from skilld.problems import Remedy, SkilldError
from skilld.requests import Delete, Enable, exactly
from skilld.system.paths import tilde


def check_free(context: LibraryContext, folder: str, *names: str) -> str | None:
    """Raise if the destination has this folder or one of these names already.

    Otherwise return what a step must expect in the folder's place: None, or the digest of skilld's own link.
    """
    root = context.destination
    if path := context.survey.name_taken_by(folder, *names, root=root):
        context.survey.refuse_if_lost(path)
        if root.managed and (source := context.survey.managed_source(folder, *names)):
            first = "First" if context.project else "Change it with `skilld edit`, or first"
            remedy = Remedy(first, Delete(exactly(source.name)))
        else:
            remedy = Remedy("Move that away.")
        managed = "The project" if context.project else "The managed root"
        subject = managed if root.managed else f"Root {root.name}"
        message = f"{subject} has {folder} already, at {tilde(path)}."
        raise SkilldError("name-taken", folder, message, remedy)
    place = context.in_destination(folder)
    return digest_at(place) if os.path.islink(place) else None


def shadowing_lines(context: LibraryContext, *names: str) -> tuple[str, ...]:
    """Return lines that say which source of a new skill's name will win, or that the name is disabled."""
    if context.policy.disabled.intersection(name.casefold() for name in names):
        return (f"  The name is disabled. Afterwards:  {Enable(exactly(names[0]))}",)
    entries = (
        entry for name in names for entry in context.catalog.called(name) if entry.state is State.EFFECTIVE
    )
    rank = context.config.roots.index
    return tuple(
        f"  The agents will still get {source.label}, as that root comes first."
        if rank(source.root) < rank(context.destination)
        else f"  {source.label} will be shadowed."
        for source in dict.fromkeys(entry.source for entry in entries)
    )
