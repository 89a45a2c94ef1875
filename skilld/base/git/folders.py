"""Finds a checkout's git folders by reading the disk, which is far quicker than asking git."""

import os
from contextlib import suppress
from typing import NamedTuple

from skilld.base.files import read_file
from skilld.base.homes import OtherHomes
from skilld.base.paths import absolute, is_file, real_path, tilde
from skilld.base.problems import SkilldError


class GitFolders(NamedTuple):
    """The git folders of a checkout. The two differ only in a linked worktree."""

    own: str
    common: str  # shared by all worktrees of the repository


def git_dirs(top: str) -> GitFolders | None:
    """Return the git folders of the checkout at `top`, or None if it is not a checkout."""
    own = common = f"{top}/.git"
    with suppress(OSError, ValueError):
        if is_file(own):
            own = common = absolute(_path_in_file(own), top)
        if is_file(f"{own}/commondir"):
            common = absolute(_path_in_file(f"{own}/commondir"), own)
        return GitFolders(own, common) if is_file(f"{common}/HEAD") else None
    return None


def is_linked_worktree(top: str) -> bool:
    """Tell whether the checkout was made by `git worktree add`."""
    folders = git_dirs(top)
    return folders is not None and folders.own != folders.common


def main_of(top: str) -> str:
    """Return the main checkout of a linked worktree.

    For any other checkout, and for a worktree of a bare repository, return `top` itself.
    """
    folders = git_dirs(top)
    if folders and folders.own != folders.common and folders.common.endswith("/.git"):
        return real_path(folders.common.removesuffix("/.git"))
    return top


class Worktrees(NamedTuple):
    tops: list[str]
    read: list[str]  # the folder that lists them, and then each entry that the answer depends on


def linked_worktrees(top: str) -> Worktrees:
    """Return the linked worktrees of the repository at `top` that exist, and that git has finished making."""
    if (folders := git_dirs(top)) is None:
        return Worktrees([], [f"{top}/.git/worktrees"])
    worktrees = Worktrees([], [f"{folders.common}/worktrees"])
    with suppress(OSError):
        for name in sorted(os.listdir(worktrees.read[0])):
            own = f"{worktrees.read[0]}/{name}"
            # git writes the index last, once the files are checked out.
            worktrees.read.extend((f"{own}/gitdir", f"{own}/index"))
            with suppress(OSError, ValueError):
                mark = absolute(_path_in_file(f"{own}/gitdir"), own)
                if is_file(f"{own}/index") and is_file(mark):
                    worktrees.read.pop()  # it changes with every commit
                    worktrees.tops.append(os.path.dirname(mark))
    return worktrees


def other_home_refusal(top: str, other_homes: OtherHomes) -> SkilldError | None:
    """Return the error for a checkout whose git folder is in another home, and else None.

    A linked worktree names its git folder by an absolute path. So in a copied home it still uses the
    original's hooks and git config.
    """
    folders = git_dirs(top)
    if folders is None or not (other := other_homes.containing(real_path(folders.common))):
        return None
    return SkilldError(
        "other-home",
        top,
        f"{tilde(top)} has its git folder in {other}, from which this home was moved or copied. "
        "skilld changes no hook there.",
        "Use a checkout or a worktree that was made in this home.",
    )


def _path_in_file(file: str) -> str:
    """Return the path that a `.git` file or a `commondir` file names."""
    return os.fsdecode(read_file(file, 4096)).strip().removeprefix("gitdir: ")
