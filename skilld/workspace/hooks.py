"""Installs and removes the git hooks that relink a checkout, also when no daemon runs."""

import os
import shlex
from collections.abc import Iterator, Sequence
from contextlib import suppress

from skilld.base.files import read_file
from skilld.base.git.commands import is_tracked, try_git
from skilld.base.git.excludes import hide_permanently, unhide
from skilld.base.git.folders import git_dirs
from skilld.base.git.hooks import hook_command, hook_file, install_hook, is_wrapper, uninstall_hook
from skilld.base.paths import real_path, tilde, within
from skilld.base.problems import Problem, Remedy, warning
from skilld.base.requests import Command

HOOKS = ("post-merge", "post-checkout", "post-rewrite")


def install(top: str, hook: str, command: Sequence[str]) -> Iterator[Problem]:
    """Make the hook run the command, and yield any warning. The caller holds the lock."""
    file = hook_file(top, hook)
    in_tree = within(file, top) and not within(file, f"{top}/.git")
    if in_tree and (is_tracked(file) or real_path(os.path.dirname(file)) != os.path.dirname(file)):
        message = (
            f"{tilde(file)} belongs to the checkout, so skilld does not edit it, and it does not relink."
        )
        remedy = Remedy(
            "If you do not run the daemon, add this line to the hook", Command("connect --relink")
        )
        if not _contains(file, b"--relink"):
            yield warning("conflict", file, message, remedy)
        return
    # A failure must not stop the lines after it. `$3` is 0 when git only restores files.
    line = f"{shlex.join(command)} || true"
    if hook == "post-checkout":
        line = f'[ "${{3-}}" = 0 ] || {line}'
    install_hook(top, hook, line)
    # A hook that the user wrote is never hidden, because git overwrites an ignored file without asking.
    if in_tree and is_wrapper(file, hook):
        keep_out_of_git(top, file)
    if _contains(file, b"scripts/connect-agent.sh"):
        message = f"{tilde(file)} also runs the checkout's own connector, which overwrites what skilld wires."
        yield warning("two-connectors", file, message, "Take those lines out of the hook.")


def _contains(file: str, words: bytes) -> bool:
    with suppress(OSError):
        return words in read_file(file, 1 << 20)
    return False


def are_installed(top: str) -> bool:
    """Tell whether every hook runs skilld."""
    return all(hook_command(top, hook) and _contains(hook_file(top, hook), b"skilld") for hook in HOOKS)


def uninstall(top: str, others: Sequence[str]) -> bool:
    """Take the relink out of the hooks, and tell whether there was one.

    `others` are the checkouts that stay connected. If one of them is a worktree of the same repository,
    nothing is removed. If one only shares the hook files, those files stay.
    """
    folders = git_dirs(top)
    others = [other for other in others if git_dirs(other)]
    if folders is None or any((git_dirs(other) or folders).common == folders.common for other in others):
        return False
    found = False
    for hook in HOOKS:
        file = hook_file(top, hook)
        found |= uninstall_hook(top, hook, keep_file=any(hook_file(other, hook) == file for other in others))
        if within(file, top):
            unhide(top, [file])
    return found


def keep_out_of_git(top: str, path: str) -> None:
    """Make git ignore the path, unless it does already."""
    if try_git(top, "check-ignore", "--quiet", "--no-index", "--", path).code == 1:
        hide_permanently(path)
