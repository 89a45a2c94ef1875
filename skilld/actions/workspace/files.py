"""Writes the few files in a checkout that a command changes itself, outside a pass."""

from collections.abc import Mapping, Sequence
from typing import Any

from skilld.actions.operations import commit
from skilld.engine.store import Store
from skilld.git.commands import is_tracked
from skilld.git.folders import main_of
from skilld.library.in_use import refuse_if_in_use
from skilld.library.operation import Operation
from skilld.library.steps import Step
from skilld.problems import SkilldError
from skilld.reconcile.contribution import Rewrite
from skilld.reconcile.rewrite import content_of, rewrite
from skilld.system.paths import tilde
from skilld.workspace.checkout import is_inherited
from skilld.workspace.hooks import keep_out_of_git
from skilld.workspace.identity import IDENTITY_FILE, encode_settings


def apply_rewrite(change: Rewrite) -> None:
    """Change one file. Raise if somebody else has changed it since it was read."""
    if not rewrite(change):
        message = f"{tilde(change.path)} was changed at the same moment, and stays as it is."
        raise SkilldError("changed-meanwhile", change.path, message, "Run the command again.")


def save_settings(top: str, content: Mapping[str, Any], required: bool = True) -> None:
    """Write `.exobrain.json`. In a worktree, a real file replaces the link to the main checkout's.

    Raise if the file is tracked or is the user's own symlink. With `required` false, only an existing,
    real, untracked file is written, and nothing is raised.
    """
    path = f"{top}/{IDENTITY_FILE}"
    old = content_of(path)
    if not required and not isinstance(old, bytes):
        return
    is_users_link = isinstance(old, str) and not is_inherited(top, main_of(top), IDENTITY_FILE, old)
    if is_users_link or is_tracked(path):
        if required:
            message = f"{tilde(path)} is a symlink or is tracked by git, so skilld does not change it."
            raise SkilldError(
                "conflict", path, message, "Edit it yourself, or make it a real, untracked file."
            )
        return
    apply_rewrite(Rewrite(path, old, encode_settings(content), top))
    keep_out_of_git(top, path)


def apply_with_trash(store: Store, command: str, steps: Sequence[Step]) -> None:
    """Take the steps as a library command would, so that what they replace goes to the trash."""
    if steps:
        proposal = Operation(command, tuple(steps))
        refuse_if_in_use(proposal)
        commit(store, proposal, then_pass=False)
