"""Clones a mount, or fast-forwards it. Anything else about its checkout is reported and left."""

import os
import re
from contextlib import suppress

from skilld.git.commands import git_output
from skilld.git.folders import git_dirs
from skilld.problems import Remedy, Shell, SkilldError
from skilld.requests import Command
from skilld.system import trees
from skilld.system.addresses import without_credentials
from skilld.system.files import make_below
from skilld.system.paths import tilde
from skilld.system.renames import move
from skilld.text import plural, quote
from skilld.workspace.mounts import Mount, has_no_symlink
from skilld.workspace.trunk import distance, fetch_origin, git_with_origin


def _left_unchanged(mount: Mount, fault: str, remedy: str | Remedy = "") -> SkilldError:
    """Return the error which says why a mount was not synced."""
    message = f"Mount {mount.name} is left as it is: {tilde(mount.folder)} {fault}."
    remedy = remedy or Remedy("See", Shell(f"git -C {quote(tilde(mount.folder))} status"))
    return SkilldError("mount-left", mount.folder, message, remedy)


def _repository_key(url: str) -> str:
    """Return a text that is the same for a repository's https, ssh and scp-like addresses."""
    rest = re.sub(r"^(\w+://)?([^/@]*@)?", "", url).replace(":", "/", 1)
    return rest.rstrip("/").removesuffix(".git").casefold()


def is_dirty(mount: Mount) -> bool:
    """Tell whether the mount has uncommitted changes to tracked files."""
    return git_output(mount.folder, "status", "--porcelain", "--untracked-files=no") != ""


def sync(mount: Mount, main: str) -> str:
    """Clone or fast-forward the mount, and return a few words on what happened. Raise if that is not safe."""
    if not (mount.has_custom_path or has_no_symlink(mount.folder)):
        raise _left_unchanged(
            mount,
            "is reached by a symlink",
            Remedy(
                "Name a folder",
                Command("workspace mounts enable", (mount.name,), options=(("--path", "DIR"),)),
            ),
        )
    if not os.path.lexists(mount.folder) and not mount.has_custom_path:
        return _clone(mount, main)
    origin = git_output(mount.folder, "config", "remote.origin.url") if git_dirs(mount.folder) else None
    if origin is None or _repository_key(origin) != _repository_key(mount.repo):
        raise _left_unchanged(
            mount, f"is not a checkout of {without_credentials(mount.repo)}", "Clone that repository there."
        )
    fetch_origin(mount.folder)
    with suppress(SkilldError):
        git_with_origin(mount.folder, "remote", "set-head", "origin", "--auto")
    branch, trunk, ahead, behind = distance(mount.folder)
    if trunk != f"origin/{branch}":
        raise _left_unchanged(mount, f"is on {branch or 'no branch'}, not on its default branch")
    if is_dirty(mount):
        raise _left_unchanged(mount, "has uncommitted changes")
    if ahead:
        raise _left_unchanged(mount, f"has {plural(ahead, 'commit')} that {trunk} lacks")
    if behind:
        git_with_origin(
            mount.folder, "merge", "--quiet", "--ff-only", "--no-overwrite-ignore", f"refs/remotes/{trunk}"
        )
    return f"fast-forwarded by {plural(behind, 'commit')}" if behind else "up to date"


def _clone(mount: Mount, main: str) -> str:
    """Clone under a temporary name and then rename, so that half a clone is never taken for the mount."""
    parent = os.path.dirname(mount.folder)
    make_below(main, parent)
    draft = f"{parent}/.skilld-clone-{os.getpid()}"
    try:
        git_with_origin(main, "clone", "--quiet", "--", mount.repo, draft)
        move(draft, mount.folder)
    finally:
        trees.erase(draft)
    return "cloned"
