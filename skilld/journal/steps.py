"""Defines a step, which changes one path, and refuses a path that could not go to the trash."""

import os
import stat
from enum import Enum, auto
from typing import NamedTuple

from skilld.base import trees
from skilld.base.paths import tilde
from skilld.base.problems import Remedy, Shell, SkilldError
from skilld.base.text import quote
from skilld.skills.tree import digest_at, read_tree

ANYTHING = "anything"


class Provenance(Enum):
    """Where content comes from, which decides the findings that stop it. A secret always does."""

    OWN = auto()  # it is shared for the first time, so every error stops it
    RETURNING = auto()  # it was in that place before, so beside a secret only this machine's own details do
    OTHER = auto()  # it is somebody else's, or goes to an app of the user's own


class Step(NamedTuple):
    """One change to one path: create it, replace it or remove it."""

    place: str  # the path to change; its parent is a real path
    expected: str | None  # the digest of what is there now; None for nothing; or ANYTHING
    new: str | None  # what to copy there; None only removes
    # None copies symlinks as they are. Otherwise they are rewritten to work in the new place, even after
    # these paths, and those that the other steps remove, are gone.
    relink: tuple[str, ...] | None = None
    without: tuple[str, ...] = ()  # the entries of `new` that are not copied
    provenance: Provenance = Provenance.OWN  # for the leak gate
    is_sorted_out: bool = False  # whether `new` lacks what stays behind already, as a fetched skill does


def replacing(place: str, new: str | None) -> Step:
    """Return the step that moves what is at `place` to the trash, and puts a copy of `new` there."""
    refuse_foreign_folders(place)
    return Step(place, digest_at(place), new)


def digest_if_there(place: str) -> str | None:
    """Return what a step must expect in a place that may be empty."""
    return digest_at(place) if os.path.lexists(place) else None


def refuse_foreign_folders(top: str) -> None:
    """Raise if anything at this path could not be moved to the trash, or later be removed from it."""
    if not os.path.lexists(top):
        return
    _refuse_if_foreign(top, os.lstat(top))
    tree = read_tree(top).all_but(())
    for name, status in tree.statuses.items():  # a folder comes before what it holds
        _refuse_if_foreign(tree.path(name), status)
    for name, cause in tree.not_kept.items():
        if cause == trees.TOO_DEEP:
            message = f"{tilde(top)} cannot go to the trash, as {cause}. Nothing was changed."
            raise SkilldError("too-deep", top, message, "Remove those folders from it, or move them out.")
        _refuse_if_foreign(tree.path(name), os.lstat(tree.path(name)))


def _refuse_if_foreign(path: str, status: os.stat_result) -> None:
    if stat.S_ISDIR(status.st_mode):
        # A folder of one's own can be made writable for the move.
        needed = os.R_OK | os.X_OK | (0 if status.st_uid == os.geteuid() else os.W_OK)
    else:
        needed = os.R_OK if stat.S_ISREG(status.st_mode) else 0
    if needed and not os.access(path, needed):
        shown = quote(tilde(path))
        if status.st_uid == os.geteuid():
            fault, remedy = "cannot be read", Remedy("Make it readable", Shell(f"chmod -R u+rX {shown}"))
        else:
            fault, remedy = (
                "belongs to another user",
                Remedy("Make it yours", Shell(f'sudo chown -R "$(id -u)" {shown}')),
            )
        message = f"{tilde(path)} {fault}, so it cannot go to the trash. Nothing was changed."
        raise SkilldError("not-yours", path, message, remedy)
