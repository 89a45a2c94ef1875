"""Creates a connection: checks that it is allowed, writes the identity and the marker, and stores it."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

from skilld.actions.workspace.connections import find_connection, save_connections
from skilld.actions.workspace.files import apply_rewrite, save_settings
from skilld.config.connections import OPENCLAW, Connection, Mode
from skilld.engine.contributions import home_folders
from skilld.engine.store import Store
from skilld.events import Event
from skilld.git.commands import is_tracked
from skilld.git.folders import main_of
from skilld.problems import Remedy, SkilldError
from skilld.reconcile.contribution import Rewrite
from skilld.reconcile.generated import with_hash
from skilld.reconcile.survey import Inputs
from skilld.requests import Disconnect
from skilld.system.files import write_file
from skilld.system.paths import Places, read_link, tilde, within_any
from skilld.workspace.agent_files import AGENT_FILES, marker_path
from skilld.workspace.checkout import Checkout, is_inherited
from skilld.workspace.checkout_record import load_record, update_record
from skilld.workspace.file_plan import plan_files
from skilld.workspace.identity import Identity, read_settings_file, stored_identity, updated_settings
from skilld.workspace.openclaw.home import named_workspace, usual_workspace
from skilld.workspace.setup_steps import JOBS_UNFINISHED, has_jobs
from skilld.workspace.status import refuse_shared_skills_folder
from skilld.workspace.wiring import wire


@contextmanager
def scratch_store() -> Iterator[Store]:
    """Give a sandbox a temporary state, which has no root or home target and which the daemon never sees."""
    with tempfile.TemporaryDirectory(prefix="skilld-") as folder:
        write_file(f"{folder}/config.toml", b"agents = []\n", durable=False)
        yield Store(
            Places(
                config=f"{folder}/config.toml", state=folder, data=f"{folder}/data", log=folder, cache=folder
            )
        )


def new_connection(
    store: Store, inputs: Inputs, top: str, agent: str, mode: Mode, is_relink: bool
) -> Connection:
    """Return the connection that the agent would get, without storing it. Raise if it is not allowed.

    `store` is the user's own, also for a sandbox.
    """
    known = find_connection(store, top, agent)
    anchor = top
    if agent == OPENCLAW:
        named = named_workspace()
        if mode is Mode.SANDBOX and not named:
            message = "A sandbox must not be wired to OpenClaw's real workspace."
            raise SkilldError("no-sandbox", top, message, "Name a scratch folder in OPENCLAW_WORKSPACE.")
        recorded = known.anchor if known else load_record(top).workspace
        if recorded and is_relink and mode is Mode.OWN:
            # A git hook may run with any environment, so a relink ignores OPENCLAW_WORKSPACE.
            anchor = recorded
        else:
            anchor = named or recorded or usual_workspace(inputs.environment)
    done = known.done if known and known.anchor == anchor else ()
    connection = Connection(top=top, agent=agent, anchor=anchor, main=main_of(top), mode=mode, done=done)
    refuse_shared_skills_folder(connection, home_folders(inputs))
    _refuse_shared_workspace(store, connection)
    return connection


def refuse_other_identity(store: Store, top: str, identity: Identity | None) -> None:
    """Raise if a sandbox would change the identity of a checkout that is really connected."""
    connected = any(each.top == top and each.mode is Mode.OWN for each in store.connected())
    if connected and identity not in (None, stored_identity(read_settings_file(Checkout(top)))):
        message = f"{tilde(top)} is connected, so a sandbox there cannot have another identity."
        raise SkilldError("no-sandbox", top, message, "Use a copy or a worktree of it.")


def _sharing_workspace(store: Store, connection: Connection) -> list[Connection]:
    """Return the connections of other checkouts to the same OpenClaw workspace."""
    others = (each for each in store.connected() if each.agent == connection.agent == OPENCLAW)
    return [each for each in others if each.anchor == connection.anchor and each.top != connection.top]


def _refuse_shared_workspace(store: Store, connection: Connection) -> None:
    """Raise if OpenClaw's workspace is in the checkout, or is in use for another checkout."""
    anchor, tops = connection.anchor, (connection.top, connection.main)
    inside = anchor in tops if connection.mode is Mode.SANDBOX else within_any(anchor, tops)
    if connection.agent == OPENCLAW and inside:
        message = "OpenClaw's workspace is in the checkout, where the team and other agents would see it."
        raise SkilldError("shared-folder", anchor, message, "Name another folder in OPENCLAW_WORKSPACE.")
    for other in _sharing_workspace(store, connection):
        if os.path.lexists(marker_path(other)):
            message = f"OpenClaw's workspace {tilde(anchor)} is already connected to {tilde(other.top)}."
            remedy = Remedy("Free it first", Disconnect("openclaw", tilde(other.top)))
            raise SkilldError("workspace-taken", anchor, message, remedy)


def register(store: Store, connection: Connection, identity: Identity | None, is_relink: bool) -> None:
    """Store the connection and, unless this is a relink, write the identity and the marker.

    An identity of None keeps the stored one.
    """
    checkout = Checkout(connection.top)
    if not is_relink:
        # Only a trial: a broken file in the checkout raises here, before anything is written.
        plan_files(connection, wire(checkout, connection, identity).texts)
    with store.lock():
        _refuse_shared_workspace(store, connection)
        if connection.agent == OPENCLAW:
            os.makedirs(connection.anchor, exist_ok=True)
        if not is_relink:
            _save_identity(checkout, connection, identity)
            _write_marker(connection)
        _save_connection(store, connection)
        workspace = connection.anchor if (connection.agent, connection.mode) == (OPENCLAW, Mode.OWN) else None
        update_record(
            connection.top, connection.agent, sandbox=connection.mode is Mode.SANDBOX, workspace=workspace
        )


def _save_identity(checkout: Checkout, connection: Connection, identity: Identity | None) -> None:
    """Write the identity and the agent's name to `.exobrain.json`. Only a new identity is worth an error."""
    settings = read_settings_file(checkout)
    agents = settings.texts("agents")
    listed = list(agents) if connection.agent in agents else sorted((*agents, connection.agent))
    content = updated_settings(settings, identity, agents=listed)
    if content != settings:
        save_settings(checkout.top, content, required=updated_settings(settings, identity) != settings)


def _write_marker(connection: Connection) -> None:
    """Create the agent's marker if it is missing, or if it is a link to the main checkout's."""
    path = marker_path(connection)
    if connection.mode is Mode.SANDBOX:
        return
    old = read_link(path)
    inherited = is_inherited(connection.top, connection.main, AGENT_FILES[connection.agent].marker, old)
    if inherited or not (os.path.lexists(path) or is_tracked(path)):
        content = with_hash(b"") if AGENT_FILES[connection.agent].has_generated_marker else b""
        apply_rewrite(Rewrite(path, old, content, connection.top))


def _save_connection(store: Store, connection: Connection) -> None:
    """Store the connection in place of those that it replaces, and log it if it is new."""
    known = find_connection(store, connection.top, connection.agent)
    replaced = _sharing_workspace(store, connection)
    done = known.done if known and known.key == connection.key else ()
    # The key differs if OpenClaw was connected with another workspace.
    earlier = [known] if known and known.key != connection.key else []
    if any(map(has_jobs, (*earlier, *replaced))):
        done = (*done, JOBS_UNFINISHED)  # this connection must now remove their jobs
    leaving = [each._replace(mode=Mode.LEAVING, done=()) for each in earlier]
    save_connections(store, changed=[connection._replace(done=done), *leaving], dropped=replaced)
    if not known or (known.key, known.mode) != (connection.key, connection.mode):
        store.log.append(
            [Event("workspace.connected", {"checkout": connection.top, "agent": connection.agent})]
        )
