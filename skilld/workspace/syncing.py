"""Has git fetch a checkout's trunk, clone or fast-forward a mount, and make a worktree."""

import glob
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from skilld.base import trees
from skilld.base.addresses import without_credentials
from skilld.base.files import make_below, move
from skilld.base.git.commands import SAFE_SETTINGS, git, git_output, is_tracked, try_fetch, try_git, worktrees
from skilld.base.git.folders import git_dirs
from skilld.base.paths import read_link, real_path, tilde
from skilld.base.problems import InputError, Remedy, Shell, SkilldError
from skilld.base.processes import Finished
from skilld.base.requests import Command
from skilld.base.text import plural, quote
from skilld.config.machine import CLAUDE
from skilld.links.contribution import Rewrite
from skilld.workspace.agent_files import AGENT_FILES
from skilld.workspace.checkout import is_inherited
from skilld.workspace.mounts import Mount, has_no_symlink
from skilld.workspace.scopes import IDENTITY_FILE

_USUAL_TRUNKS = ("main", "trunk", "master")
_TIMEOUT = 300


class Distance(NamedTuple):
    """How many commits a checkout is ahead of its trunk and behind it. None means unknown."""

    branch: str | None  # None if HEAD is detached
    trunk: str | None = None
    ahead: int | None = None
    behind: int | None = None


def has_ref(top: str, ref: str) -> bool:
    return git_output(top, "rev-parse", "--verify", "--quiet", f"{ref}^{{commit}}") is not None


def trunk_of(top: str) -> str | None:
    """Return the full ref of the origin's default branch, else of a branch with a usual name."""
    named = git_output(top, "symbolic-ref", "--quiet", "refs/remotes/origin/HEAD")
    usual = (f"refs/{place}/{name}" for place in ("remotes/origin", "heads") for name in _USUAL_TRUNKS)
    return next((ref for ref in (named, *usual) if ref and has_ref(top, ref)), None)


def distance(top: str) -> Distance:
    """Return the checkout's distance from its trunk, as of the last fetch."""
    branch, trunk = git_output(top, "symbolic-ref", "--quiet", "--short", "HEAD"), trunk_of(top)
    counts = trunk and git_output(top, "rev-list", "--left-right", "--count", f"HEAD...{trunk}")
    if not (trunk and counts):
        return Distance(branch)
    ahead, behind = map(int, counts.split())
    return Distance(branch, re.sub("^refs/(remotes|heads)/", "", trunk), ahead, behind)


def fetch_origin(top: str, timeout: float = _TIMEOUT) -> None:
    """Fetch the checkout's origin. Raise if that fails."""
    _require_success(top, "fetch", try_fetch(top, "origin", timeout=timeout))


def git_with_origin(top: str, verb: str, *arguments: str) -> None:
    """Run another git command that uses the origin or its content, with safe settings. Raise if it fails."""
    _require_success(top, verb, try_git(top, *SAFE_SETTINGS, verb, *arguments, timeout=_TIMEOUT))


def _require_success(top: str, verb: str, result: Finished) -> None:
    if result.code != 0:
        message = f"`git {verb}` failed in {tilde(top)}: {without_credentials(result.failure_text)}."
        raise SkilldError(
            "fetch-failed", top, message, "Check the network, and that you may read that repository."
        )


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


_LOCAL_SETTINGS = (IDENTITY_FILE, ".env*", "*/.env*", ".claude/*.md", ".claude/settings.local.json")


def ensure_worktree(main: str, branch: str) -> tuple[str, bool]:
    """Make a worktree for the branch if it has none. Return its path, and whether it is new."""
    if branch.startswith("-") or git_output(main, "check-ref-format", "--branch", branch) != branch:
        raise InputError(
            "bad-branch", branch, f"{branch} is not a valid name for a branch.", "Try one like fix/login."
        )
    path = _worktree_with(main, branch) or f"{main}--{branch.replace('/', '-')}"
    if path == main:
        message = f"{branch} is checked out in {tilde(main)} itself."
        raise SkilldError("in-the-way", main, message, "Name another branch.")
    known = path in map(real_path, worktrees(main))
    if os.path.lexists(path):
        if not known or git_output(path, "symbolic-ref", "--quiet", "HEAD") not in (
            None,
            f"refs/heads/{branch}",
        ):
            message = f"{tilde(path)} exists, and is not a worktree of {tilde(main)} on {branch}."
            raise SkilldError("in-the-way", path, message, "Move it away, or choose another branch name.")
        return path, False
    if known:  # its folder was deleted by hand
        try_git(main, "worktree", "remove", path)
    if has_ref(main, f"refs/heads/{branch}"):
        git(main, "worktree", "add", "--quiet", path, branch)
    elif has_ref(main, f"refs/remotes/origin/{branch}"):
        git(
            main, "worktree", "add", "--quiet", "--track", "-b", branch, path, f"refs/remotes/origin/{branch}"
        )
    else:
        git(main, "worktree", "add", "--quiet", "--no-track", "-b", branch, path, _start_point(main))
    return path, True


def _worktree_with(main: str, branch: str) -> str | None:
    """Return the real path of the worktree in which the branch is checked out, if any."""
    for entry in git(main, "worktree", "list", "--porcelain").split("\n\n"):
        lines = entry.split("\n")
        if f"branch refs/heads/{branch}" in lines:
            return real_path(lines[0].removeprefix("worktree "))
    return None


def _start_point(main: str) -> str:
    """Return the ref that a new branch starts from.

    The local trunk is preferred, because the main checkout's context was made from it.
    """
    trunk = trunk_of(main) or "HEAD"
    local = trunk.replace("refs/remotes/origin/", "refs/heads/")
    return local if has_ref(main, local) else trunk


def local_settings_links(main: str, top: str) -> Iterator[Rewrite]:
    """Yield a link for each untracked settings file of the main checkout that the worktree lacks.

    Generated files are not among them, because a pass links those.
    """
    for name in (name for pattern in _LOCAL_SETTINGS for name in sorted(glob.glob(pattern, root_dir=main))):
        source, path = f"{main}/{name}", f"{top}/{name}"
        folder = os.path.dirname(path)
        can_use_folder = real_path(folder) == folder and (
            os.path.isdir(folder) or name.startswith(".claude/")
        )
        wanted = can_use_folder and name not in AGENT_FILES[CLAUDE].files and os.path.isfile(source)
        old = read_link(path)
        free = not os.path.lexists(path) or (old != source and is_inherited(top, main, name, old))
        if wanted and free and not is_tracked(source):
            yield Rewrite(path, old, source, top)
