"""Finds the team checkout that a command is about."""

import os

from skilld.engine.store import Store
from skilld.git.commands import top_of
from skilld.problems import InputError
from skilld.system.paths import absolute, home, path_and_parents, real_path, tilde
from skilld.workspace.checkout import SCOPE_FILE


def find_top(store: Store, folder: str | None) -> str:
    """Return the real top folder of the checkout at `folder`, or else around the current folder.

    The checkout need not be in git, and a connected one need not exist any more.
    """
    start = real_path(absolute(folder or "."))
    connected = {connection.top for connection in store.connected()}
    git_top = None if start in connected else top_of(start)
    if not git_top:
        return next((path for path in path_and_parents(start) if path in connected), start)
    if folder and real_path(git_top) != start:
        message = f"{tilde(start)} lies in the git repository {tilde(git_top)}, and is not its top."
        raise InputError(
            "not-a-workspace", start, message, "A team checkout is a repository of its own. Name its top."
        )
    return real_path(git_top)


def require_team_checkout(top: str) -> str:
    """Return `top`. Raise if it has no AGENTS.md, or if it is the home."""
    if not os.path.isfile(f"{top}/{SCOPE_FILE}"):
        message = f"{tilde(top)} is not a team checkout: it has no {SCOPE_FILE} at its top."
        raise InputError("not-a-workspace", top, message, "Run this in one, or name one with -C DIR.")
    if top == real_path(home()):
        message = "The home cannot be a team checkout, as its skills would reach every project."
        raise InputError("not-a-workspace", top, message, "Clone it into a folder of its own.")
    return top


def find_team_checkout(store: Store, folder: str | None) -> str:
    """Return the top of a team checkout. One that is connected is accepted even if it is broken or gone."""
    top = find_top(store, folder)
    return top if any(each.top == top for each in store.connected()) else require_team_checkout(top)
