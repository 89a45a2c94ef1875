"""Checks a name that the managed root is about to get."""

import os

from skilld.catalog.tree import digest_at
from skilld.library.operation import LibraryContext
from skilld.problems import Remedy, SkilldError
from skilld.requests import Command, Delete, exactly
from skilld.system.paths import tilde


def check_free(context: LibraryContext, folder: str, *names: str) -> str | None:
    """Raise if the destination has this folder or one of these names already.

    Otherwise return what a step must expect in the folder's place: None, or the digest of skilld's own link.
    """
    root = context.destination
    if path := context.survey.name_taken_by(folder, *names, root=root):
        context.survey.refuse_if_lost(path)
        if root.managed and (source := context.survey.managed_source(folder, *names)):
            first = "First" if context.project else f"Change it with `{Command('edit')}`, or first"
            remedy = Remedy(first, Delete(exactly(source.name)))
        else:
            remedy = Remedy("Move that away.")
        managed = "The project" if context.project else "The managed root"
        subject = managed if root.managed else f"Root {root.name}"
        message = f"{subject} has {folder} already, at {tilde(path)}."
        raise SkilldError("name-taken", folder, message, remedy)
    place = context.in_destination(folder)
    return digest_at(place) if os.path.islink(place) else None
