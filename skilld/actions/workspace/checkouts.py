"""Finds a checkout and its connections, and stores the few files that a command writes there."""

import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any

from skilld.config.connections import CLAUDE, Connection, Mode
from skilld.engine.store import Store
from skilld.git.commands import is_tracked, top_of
from skilld.git.folders import main_of
from skilld.library.transaction import Step
from skilld.problems import InputError, Problem, SkilldError
from skilld.reconcile.contribution import Rewrite
from skilld.reconcile.rewrite import content_of, rewrite
from skilld.reconcile.survey import Survey
from skilld.system.paths import absolute, home, path_and_parents, tilde, within_any
from skilld.workspace.agent_files import AGENT_FILES
from skilld.workspace.checkout import SCOPE_FILE, is_inherited
from skilld.workspace.checkout_record import recall
from skilld.workspace.contribute import ConnectionStatus, connection_statuses
from skilld.workspace.hooks import keep_out_of_git
from skilld.workspace.identity import IDENTITY_FILE, encoded
from skilld.workspace.placement import is_connectors, is_ours


def top_around(store: Store, folder: str | None) -> str:
    """It need not exist any more, nor be in git."""
    start = os.path.realpath(absolute(folder or "."))
    known = {connection.top for connection in store.connected()}
    top = None if start in known else top_of(start)
    if top and folder and os.path.realpath(top) != start:
        message = f"{tilde(start)} lies in the git repository {tilde(top)}, and is not its top."
        raise InputError(
            "not-a-workspace", start, message, "A team checkout is a repository of its own. Name its top."
        )
    return (
        os.path.realpath(top)
        if top
        else next((step for step in path_and_parents(start) if step in known), start)
    )


def require_layout(top: str) -> str:
    if not os.path.isfile(f"{top}/{SCOPE_FILE}"):
        message = f"{tilde(top)} is no team checkout: it has no {SCOPE_FILE} at its top."
        raise InputError("not-a-workspace", top, message, "Run this in one, or name one with -C DIR.")
    if top == os.path.realpath(home()):
        message = "The home cannot be a team checkout, as its skills would reach every project."
        raise InputError("not-a-workspace", top, message, "Clone it into a folder of its own.")
    return top


def checkout_around(store: Store, folder: str | None) -> str:
    """One that is connected counts whatever has become of it."""
    top = top_around(store, folder)
    return top if any(each.top == top for each in store.connected()) else require_layout(top)


def stored(store: Store, top: str, agent: str) -> Connection | None:
    mine = (each for each in store.connected() if (each.top, each.agent) == (top, agent))
    return next((each for each in mine if each.mode is not Mode.LEAVING), None)


def is_marked(store: Store, top: str, agent: str) -> bool:
    """A marker that came with the clone, or a folder of that name, is nobody's wish to connect."""
    name = AGENT_FILES[agent].marker
    path, known = f"{top}/{name}", stored(store, top, agent)
    if known and known.mode is Mode.OWN:
        return os.path.lexists(path)
    if agent in recall(top).sandboxes:
        return False
    with suppress(OSError):
        content = content_of(path)
        generated = is_ours(Connection(top, agent, top, top), name, content) or is_connectors(content)
        return isinstance(content, bytes) and (generated or agent != CLAUDE) and not is_tracked(path)
    return False


def record(store: Store, changed: Iterable[Connection], dropped: Iterable[Connection] = ()) -> None:
    """The caller holds the lock. Worktrees that were removed are forgotten on the way."""
    connections = {each.key: each for each in store.connected() if not _is_removed_worktree(each)}
    for connection in dropped:
        connections.pop(connection.key, None)
    connections.update((connection.key, connection) for connection in changed)
    store.connections.save(tuple(sorted(connections.values())))


def _is_removed_worktree(connection: Connection) -> bool:
    gone = connection.main != connection.top and main_of(connection.top) != connection.main
    return gone and connection.anchor == connection.top and os.path.isdir(connection.main)


def standing_of(survey: Survey, connection: Connection) -> ConnectionStatus:
    for standing in connection_statuses(survey):
        if standing.connection.key == connection.key:
            return standing
    message = f"Another command has disconnected {tilde(connection.top)} meanwhile."
    raise SkilldError("changed-meanwhile", connection.top, message, "Run this one again.")


def concerning(problems: Iterable[Problem], connections: Sequence[Connection]) -> list[Problem]:
    """Those of a whole pass that are about these connections, or about skilld's own files."""
    places = {path for each in connections for path in (each.top, each.anchor, each.main)}
    return [each for each in problems if within_any(each.subject, places) or each.code == "state-unwritable"]


def put(change: Rewrite) -> None:
    if not rewrite(change):
        message = f"{tilde(change.path)} was changed at the same moment, and stays as it is."
        raise SkilldError("changed-meanwhile", change.path, message, "Run the command again.")


def save_settings(top: str, content: Mapping[str, Any], required: bool = True) -> None:
    """`.exobrain.json`. In a worktree, a file of its own takes the place of the inherited link."""
    path = f"{top}/{IDENTITY_FILE}"
    old = content_of(path)
    if not required and not isinstance(old, bytes):
        return
    if (isinstance(old, str) and not is_inherited(top, main_of(top), IDENTITY_FILE, old)) or is_tracked(path):
        if required:
            message = f"{tilde(path)} is a symlink or is tracked by git, so skilld does not change it."
            raise SkilldError(
                "conflict", path, message, "Edit it yourself, or make it a real, untracked file."
            )
        return
    put(Rewrite(path, old, encoded(content), top))
    keep_out_of_git(top, path)


def to_trash(store: Store, command: str, steps: Sequence[Step]) -> None:
    from skilld.actions.library import apply_proposal
    from skilld.library.proposal import Proposal

    if steps:
        apply_proposal(store, Proposal(command, tuple(steps)), then_pass=False)
