"""Finds a checkout and its connections, checks that a new one is allowed, and stores them."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Annotated, NamedTuple

from skilld.agents import registry
from skilld.agents.model import Environment
from skilld.agents.settings import read_settings, table
from skilld.base import locks
from skilld.base.codec import Mark, Name
from skilld.base.git.commands import is_tracked, top_of
from skilld.base.git.folders import git_dirs, main_of
from skilld.base.homes import LOCK_TIMEOUT
from skilld.base.paths import absolute, home, nearest_of, real_path, tilde, within_any
from skilld.base.problems import InputError, Remedy, SkilldError
from skilld.base.requests import Connect, Disconnect
from skilld.base.statefile import StateFile
from skilld.config.machine import OPENCLAW, Connection, Mode
from skilld.links.contribution import Rewrite
from skilld.links.inputs import load_inputs
from skilld.links.rewrite import content_of, is_intact, rewrite
from skilld.links.store import Store
from skilld.links.surveying import home_folders
from skilld.workspace.agent_files import AGENT_FILES, marker_path
from skilld.workspace.checkout import SCOPE_FILE
from skilld.workspace.scopes import Identity
from skilld.workspace.status import refuse_shared_skills_folder
from skilld.workspace.wiring import is_from_connector_script


def find_top(store: Store, folder: str) -> str:
    """Return the real top folder of the checkout at `folder`, or else around the current folder.

    The checkout need not be in git, and a connected one need not exist any more.
    """
    start = real_path(absolute(folder or "."))
    connected = {connection.top for connection in store.connected()}
    git_top = None if start in connected else top_of(start)
    if not git_top:
        return nearest_of(start, connected) or start
    if folder and real_path(git_top) != start:
        message = f"{tilde(start)} lies in the git repository {tilde(git_top)}, and is not its top."
        remedy = "A team checkout is a repository of its own. Name its top."
        raise InputError("not-a-workspace", start, message, remedy)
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


def find_team_checkout(store: Store, folder: str) -> str:
    """Return the top of a team checkout. One that is connected is accepted even if it is broken or gone."""
    top = find_top(store, folder)
    return top if any(each.top == top for each in store.connected()) else require_team_checkout(top)


@contextmanager
def repository_lock(store: Store, top: str) -> Iterator[None]:
    """Let only one workspace command at a time work on a repository and its worktrees.

    This is not the lock of a pass, because these commands fetch and run scripts, which can take minutes.
    """
    load_inputs(store)  # raises for a bad config, before the lock creates the state folder
    with locks.hold(store.connect_lock(main_of(top)), LOCK_TIMEOUT):
        yield


class CheckoutRecord(NamedTuple):
    """What skilld keeps in a checkout's git folder, where it outlasts `git clean` and a move."""

    workspace: Name = ""  # the path of OpenClaw's workspace
    sandboxes: tuple[str, ...] = ()  # agents wired with --wire-sandbox; their files do not count as a marker
    identity: Annotated[Identity, Mark.SPARSE] = Identity()  # a copy of the one in `.exobrain.json`


def _record_file(top: str) -> StateFile[CheckoutRecord] | None:
    folders = git_dirs(top)
    return (
        StateFile(f"{folders.own}/skilld.json", CheckoutRecord, empty=CheckoutRecord()) if folders else None
    )


def load_record(top: str) -> CheckoutRecord:
    """Return the checkout's record. Outside git it is always empty."""
    file = _record_file(top)
    return file.load() if file else CheckoutRecord()


def save_record(top: str, record: CheckoutRecord) -> None:
    """Store the checkout's record, or delete its file if the record is empty."""
    if file := _record_file(top):
        file.save(record)
        if record == CheckoutRecord() and os.path.exists(file.path):
            os.unlink(file.path)


def find_connection(store: Store, top: str, agent: str) -> Connection | None:
    """Return the agent's stored connection to the checkout, unless it is being disconnected."""
    matches = (each for each in store.connected() if (each.top, each.agent) == (top, agent))
    return next((each for each in matches if each.mode is not Mode.LEAVING), None)


def has_marker(store: Store, top: str, agent: str) -> bool:
    """Tell whether the checkout has a marker which shows that the user connected this agent.

    A marker that git tracks, a folder with that name, and the files of a sandbox do not count.
    """
    path, known = f"{top}/{AGENT_FILES[agent].marker}", find_connection(store, top, agent)
    if known and known.mode is Mode.OWN:
        return os.path.lexists(path)
    with suppress(OSError):
        if agent not in load_record(top).sandboxes and isinstance(content := content_of(path), bytes):
            generated = is_intact(content) or is_from_connector_script(content)
            return (generated or not AGENT_FILES[agent].has_generated_marker) and not is_tracked(path)
    return False


def inherited_connection(worktree: str, agent: str) -> Connection:
    """Return the connection of a worktree that follows its main checkout."""
    return Connection(top=worktree, agent=agent, anchor=worktree, main=main_of(worktree), mode=Mode.INHERITED)


def new_connection(store: Store, agent: str, request: Connect) -> Connection:
    """Return the connection that the agent would get, without storing it. Raise if it is not allowed.

    `store` is the user's own, also for a sandbox.
    """
    inputs, top = load_inputs(store), request.folder
    anchor = _openclaws_workspace(store, request, inputs.environment) if agent == OPENCLAW else top
    mode = Mode.SANDBOX if request.wire_sandbox else Mode.OWN
    connection = Connection(top=top, agent=agent, anchor=anchor, main=main_of(top), mode=mode)
    refuse_shared_skills_folder(connection, home_folders(inputs))
    refuse_shared_workspace(store, connection)
    return connection


def _openclaws_workspace(store: Store, request: Connect, environment: Environment) -> str:
    """Return the one that is named, else the recorded one, else the one that OpenClaw would use."""
    known = find_connection(store, request.folder, OPENCLAW)
    recorded = known.anchor if known else load_record(request.folder).workspace
    # A git hook may run with any environment, so a relink ignores OPENCLAW_WORKSPACE.
    keeps_recorded = recorded and request.relink and not request.wire_sandbox
    if (named := os.environ.get("OPENCLAW_WORKSPACE")) and not keeps_recorded:
        return real_path(absolute(named))
    if request.wire_sandbox:
        message = "A sandbox must not be wired to OpenClaw's real workspace."
        raise SkilldError(
            "no-sandbox", request.folder, message, "Name a scratch folder in OPENCLAW_WORKSPACE."
        )
    own_folder = registry()[OPENCLAW].folders(environment).home
    chosen = table(read_settings(f"{own_folder}/openclaw.json"), "agents.defaults").get("workspace")
    chosen = chosen if isinstance(chosen, str) and "\0" not in chosen else None
    usual = chosen or os.environ.get("OPENCLAW_WORKSPACE_DIR") or f"{own_folder}/workspace"
    return recorded or real_path(absolute(usual, environment.home))


def sharing_workspace(store: Store, connection: Connection) -> list[Connection]:
    """Return the connections of other checkouts to the same OpenClaw workspace."""
    others = (each for each in store.connected() if each.agent == connection.agent == OPENCLAW)
    return [each for each in others if each.anchor == connection.anchor and each.top != connection.top]


def refuse_shared_workspace(store: Store, connection: Connection) -> None:
    """Raise if OpenClaw's workspace is in the checkout, or is in use for another checkout."""
    anchor, tops = connection.anchor, (connection.top, connection.main)
    inside = anchor in tops if connection.mode is Mode.SANDBOX else within_any(anchor, tops)
    if connection.agent == OPENCLAW and inside:
        message = "OpenClaw's workspace is in the checkout, where the team and other agents would see it."
        raise SkilldError("shared-folder", anchor, message, "Name another folder in OPENCLAW_WORKSPACE.")
    for other in sharing_workspace(store, connection):
        if os.path.lexists(marker_path(other)):
            message = f"OpenClaw's workspace {tilde(anchor)} is already connected to {tilde(other.top)}."
            remedy = Remedy("Free it first", Disconnect("openclaw", tilde(other.top)))
            raise SkilldError("workspace-taken", anchor, message, remedy)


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


def apply_rewrite(change: Rewrite) -> None:
    """Change one file. Raise if somebody else has changed it since it was read."""
    if not rewrite(change):
        message = f"{tilde(change.path)} was changed at the same moment, and stays as it is."
        raise SkilldError("changed-meanwhile", change.path, message, "Run the command again.")
