"""Makes or repairs a worktree that inherits the main checkout's wiring."""

import os
from typing import NamedTuple

from skilld.actions.workspace.connections import (
    find_connection,
    has_marker,
    inherited_connection,
    repository_lock,
    save_connections,
)
from skilld.actions.workspace.files import apply_rewrite
from skilld.actions.workspace.run import ConnectRun
from skilld.config.connections import CLAUDE, CODEX, Connection, Mode
from skilld.engine.inputs import load_inputs
from skilld.engine.store import Store
from skilld.git.folders import main_of
from skilld.reconcile.contribution import Rewrite
from skilld.workspace.agent_files import AGENT_FILES, marker_path
from skilld.workspace.worktrees import ensure_worktree, local_settings_links


class WorktreeResult(NamedTuple):
    path: str
    is_new: bool
    links: list[Rewrite]  # the links to the main checkout's files that were made
    runs: list[ConnectRun]  # one for each agent


def set_up_worktree(store: Store, top: str, branch: str) -> WorktreeResult:
    """Make the branch's worktree if it is missing, and wire it to the main checkout's agents."""
    main = main_of(top)
    load_inputs(store)  # raises for a bad config, before anything is made
    # No lock is held yet, because git runs the hooks, and their relink takes the locks too.
    path, is_new = ensure_worktree(main, branch)
    with repository_lock(store, top):
        with store.lock():
            links = list(local_settings_links(main, path))
            connections = _worktree_connections(store, main, path)
            links += filter(None, map(_missing_marker_link, connections))
            save_connections(store, connections)
            for link in links:
                apply_rewrite(link)
        runs = [ConnectRun(store, connection) for connection in connections]
        for run in runs:
            run.run_pass()
    return WorktreeResult(path, is_new, links, runs)


def _worktree_connections(store: Store, main: str, path: str) -> list[Connection]:
    """Return a connection for each agent of the main checkout. One that is stored keeps its mode."""
    connections = []
    for agent in (CLAUDE, CODEX):  # OpenClaw's workspace serves one checkout only
        if has_marker(store, main, agent):
            known = find_connection(store, path, agent)
            connections.append(
                known._replace(main=main) if known else inherited_connection(path, agent, main)
            )
    return connections


def _missing_marker_link(connection: Connection) -> Rewrite | None:
    """Return the link to a generated marker, if the worktree lacks it. A pass never creates a marker."""
    marker = marker_path(connection)
    files = AGENT_FILES[connection.agent]
    if not files.has_generated_marker or connection.mode is not Mode.INHERITED or os.path.lexists(marker):
        return None
    return Rewrite(marker, None, f"{connection.main}/{files.marker}", connection.top)
