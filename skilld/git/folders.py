"""Finds a checkout's git folders by reading the disk, which is far quicker than asking git."""

import os
from contextlib import suppress

from skilld.system.files import read_file
from skilld.system.paths import absolute


def _pointer(file: str) -> str:
    return os.fsdecode(read_file(file, 4096)).strip().removeprefix("gitdir: ")


def git_dirs(top: str) -> tuple[str, str] | None:
    """The checkout's own git folder, and the one that all its worktrees share."""
    own = common = f"{top}/.git"
    with suppress(OSError, ValueError):
        if os.path.isfile(own):
            own = common = absolute(_pointer(own), top)
        if os.path.isfile(f"{own}/commondir"):
            common = absolute(_pointer(f"{own}/commondir"), own)
        return (own, common) if os.path.isfile(f"{common}/HEAD") else None
    return None


def is_linked_worktree(top: str) -> bool:
    folders = git_dirs(top)
    return folders is not None and folders[0] != folders[1]


def main_of(top: str) -> str:
    """The main checkout of a linked worktree. Any other checkout, as of a bare repository, is its own."""
    own, common = git_dirs(top) or ("", "")
    return os.path.realpath(common[:-5]) if own != common and common.endswith("/.git") else top
