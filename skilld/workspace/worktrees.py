"""Makes a sibling worktree, and gives it the main checkout's local settings."""

import glob
import os
from collections.abc import Iterator

from skilld.config.connections import CLAUDE
from skilld.git.commands import git, git_output, is_tracked, try_git, worktrees
from skilld.problems import InputError, SkilldError
from skilld.reconcile.contribution import Rewrite
from skilld.system.paths import read_link, real_path, tilde
from skilld.workspace.agent_files import AGENT_FILES
from skilld.workspace.checkout import is_inherited
from skilld.workspace.identity import IDENTITY_FILE
from skilld.workspace.trunk import has_ref, trunk_of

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
