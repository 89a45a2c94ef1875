"""Looks up and changes the stored list of connections."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress

from skilld.config.connections import Connection, Mode
from skilld.engine.inputs import load_inputs
from skilld.engine.store import Store
from skilld.git.commands import is_tracked
from skilld.git.folders import main_of
from skilld.problems import Problem
from skilld.reconcile.rewrite import content_of
from skilld.system import locks
from skilld.system.paths import within_any
from skilld.system.statefolder import LOCK_TIMEOUT
from skilld.workspace.agent_files import AGENT_FILES
from skilld.workspace.checkout_record import load_record
from skilld.workspace.file_plan import is_from_connector_script, is_generated


@contextmanager
def repository_lock(store: Store, top: str) -> Iterator[None]:
    """Let only one workspace command at a time work on a repository and its worktrees.

    This is not the lock of a pass, because these commands fetch and run scripts, which can take minutes.
    """
    load_inputs(store)  # raises for a bad config, before the lock creates the state folder
    with locks.hold(store.connect_lock(main_of(top)), LOCK_TIMEOUT):
        yield


def find_connection(store: Store, top: str, agent: str) -> Connection | None:
    """Return the agent's stored connection to the checkout, unless it is being disconnected."""
    matches = (each for each in store.connected() if (each.top, each.agent) == (top, agent))
    return next((each for each in matches if each.mode is not Mode.LEAVING), None)


def has_marker(store: Store, top: str, agent: str) -> bool:
    """Tell whether the checkout has a marker which shows that the user connected this agent.

    A marker that git tracks, a folder with that name, and the files of a sandbox do not count.
    """
    name = AGENT_FILES[agent].marker
    path, known = f"{top}/{name}", find_connection(store, top, agent)
    if known and known.mode is Mode.OWN:
        return os.path.lexists(path)
    if agent in load_record(top).sandboxes:
        return False
    with suppress(OSError):
        content = content_of(path)
        connection = Connection(top=top, agent=agent, anchor=top, main=top)
        generated = is_generated(connection, name, content) or is_from_connector_script(content)
        may_be_hand_written = AGENT_FILES[agent].has_generated_marker and not generated
        return isinstance(content, bytes) and not may_be_hand_written and not is_tracked(path)
    return False


def inherited_connection(worktree: str, agent: str, main: str) -> Connection:
    """Return the connection of a worktree that follows its main checkout."""
    return Connection(top=worktree, agent=agent, anchor=worktree, main=main, mode=Mode.INHERITED)


def save_connections(store: Store, changed: Iterable[Connection], dropped: Iterable[Connection] = ()) -> None:
    """Store the changed connections, and forget the dropped ones and those of removed worktrees.

    The caller holds the lock.
    """
    connections = {each.key: each for each in store.connected() if not _is_removed_worktree(each)}
    for connection in dropped:
        connections.pop(connection.key, None)
    connections.update((connection.key, connection) for connection in changed)
    store.connections.save(tuple(sorted(connections.values())))


def _is_removed_worktree(connection: Connection) -> bool:
    gone = connection.main != connection.top and main_of(connection.top) != connection.main
    return gone and connection.anchor == connection.top and os.path.isdir(connection.main)


def problems_about(problems: Iterable[Problem], connections: Sequence[Connection]) -> list[Problem]:
    """Return the problems of a pass that are about these connections, or about skilld's own files."""
    places = {path for each in connections for path in (each.top, each.anchor, each.main)}
    return [each for each in problems if within_any(each.subject, places) or each.code == "state-unwritable"]
