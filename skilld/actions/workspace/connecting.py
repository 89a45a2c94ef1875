"""Makes a connection: the checks before it, the identity, the marker and the record."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

from skilld.actions.workspace.checkouts import put, record, save_settings, stored
from skilld.config.connections import CLAUDE, OPENCLAW, Connection, Mode
from skilld.engine.contributions import home_folders
from skilld.engine.store import Store
from skilld.events import Event
from skilld.git.commands import is_tracked
from skilld.git.folders import main_of
from skilld.problems import SkilldError
from skilld.reconcile.contribution import Rewrite
from skilld.reconcile.generated import sealed
from skilld.reconcile.survey import Inputs
from skilld.system.files import write_file
from skilld.system.paths import Places, read_link, tilde, within_any
from skilld.text import quote
from skilld.workspace.agent_files import AGENT_FILES, marker_of
from skilld.workspace.checkout import Checkout, is_inherited
from skilld.workspace.checkout_record import recall, remember
from skilld.workspace.contribute import refuse_detour
from skilld.workspace.identity import Identity, identity_in, rendered, settings_of
from skilld.workspace.openclaw.home import named_workspace, usual_workspace
from skilld.workspace.placement import plan_files
from skilld.workspace.setup_steps import has_jobs, job_mark
from skilld.workspace.wiring import wire


@contextmanager
def scratch_store() -> Iterator[Store]:
    """For a sandbox: a state of its own, with no root and no home target, that the daemon never sees."""
    with tempfile.TemporaryDirectory(prefix="skilld-") as folder:
        write_file(f"{folder}/config.toml", b"agents = []\n", durable=False)
        yield Store(Places(f"{folder}/config.toml", folder, f"{folder}/data", folder, folder))


def proposed(store: Store, inputs: Inputs, top: str, agent: str, mode: Mode, relink: bool) -> Connection:
    """`store` is the user's, also for a sandbox."""
    known = stored(store, top, agent)
    anchor = top
    if agent == OPENCLAW:
        named = named_workspace()
        if mode is Mode.SANDBOX and not named:
            message = "A sandbox must not be wired to OpenClaw's real workspace."
            raise SkilldError("no-sandbox", top, message, "Name a scratch folder in OPENCLAW_WORKSPACE.")
        # A hook may run in any environment, so a relink goes by the record.
        recorded = known.anchor if known else recall(top).workspace
        anchor = (
            (recorded if relink and mode is Mode.OWN else "")
            or named
            or recorded
            or usual_workspace(inputs.environment)
        )
    done = known.done if known and known.anchor == anchor else ()
    connection = Connection(top, agent, anchor, main_of(top), mode, done)
    refuse_detour(connection, home_folders(inputs))
    _refuse_shared_workspace(store, connection)
    return connection


def refuse_other_identity(store: Store, top: str, identity: Identity | None) -> None:
    connected = any(each.top == top and each.mode is Mode.OWN for each in store.connected())
    if connected and identity not in (None, identity_in(settings_of(Checkout(top)))):
        message = f"{tilde(top)} is connected, so a sandbox there cannot have another identity."
        raise SkilldError("no-sandbox", top, message, "Use a copy or a worktree of it.")


def _rivals(store: Store, connection: Connection) -> list[Connection]:
    others = (each for each in store.connected() if each.agent == connection.agent == OPENCLAW)
    return [each for each in others if each.anchor == connection.anchor and each.top != connection.top]


def _refuse_shared_workspace(store: Store, connection: Connection) -> None:
    anchor, tops = connection.anchor, (connection.top, connection.main)
    inside = anchor in tops if connection.mode is Mode.SANDBOX else within_any(anchor, tops)
    if connection.agent == OPENCLAW and inside:
        message = "OpenClaw's workspace is in the checkout, which has every agent's files and is the team's."
        raise SkilldError("shared-folder", anchor, message, "Name another folder in OPENCLAW_WORKSPACE.")
    for rival in _rivals(store, connection):
        if os.path.lexists(marker_of(rival)):
            message = f"OpenClaw's workspace {tilde(anchor)} is already connected to {tilde(rival.top)}."
            remedy = f"Free it first:  skilld disconnect openclaw -C {quote(tilde(rival.top))}"
            raise SkilldError("workspace-taken", anchor, message, remedy)


def enrol(store: Store, connection: Connection, identity: Identity | None, relink: bool) -> None:
    """Unless it is a relink, a broken file raises before anything is written. None keeps the identity."""
    checkout = Checkout(connection.top)
    if not relink:
        plan_files(connection, wire(checkout, connection, identity).texts)
    with store.lock():
        _refuse_shared_workspace(store, connection)
        if connection.agent == OPENCLAW:
            os.makedirs(connection.anchor, exist_ok=True)
        if not relink:
            _save_identity(checkout, connection, identity)
            _mark(connection)
        _record(store, connection)
        workspace = connection.anchor if (connection.agent, connection.mode) == (OPENCLAW, Mode.OWN) else None
        remember(
            connection.top, connection.agent, sandbox=connection.mode is Mode.SANDBOX, workspace=workspace
        )


def _save_identity(checkout: Checkout, connection: Connection, identity: Identity | None) -> None:
    settings = settings_of(checkout)
    agents = settings.texts("agents")
    listed = list(agents) if connection.agent in agents else sorted((*agents, connection.agent))
    content = rendered(settings, identity, agents=listed)
    if content != settings:
        save_settings(checkout.top, content, required=rendered(settings, identity) != settings)


def _mark(connection: Connection) -> None:
    path = marker_of(connection)
    if connection.mode is Mode.SANDBOX:
        return
    old = read_link(path)
    inherited = is_inherited(connection.top, connection.main, AGENT_FILES[connection.agent].marker, old)
    if inherited or not (os.path.lexists(path) or is_tracked(path)):
        put(Rewrite(path, old, sealed(b"") if connection.agent == CLAUDE else b"", connection.top))


def _record(store: Store, connection: Connection) -> None:
    known, rivals = stored(store, connection.top, connection.agent), _rivals(store, connection)
    changed = [connection._replace(done=known.done if known and known.key == connection.key else ())]
    earlier = [known] if known and known.key != connection.key else []
    changed += (each._replace(mode=Mode.LEAVING, done=()) for each in earlier)
    if any(map(has_jobs, (*earlier, *rivals))):  # they are this connection's to remove now
        changed[0] = changed[0]._replace(done=(*changed[0].done, job_mark("unfinished")))
    record(store, changed, rivals)
    if not known or (known.key, known.mode) != (connection.key, connection.mode):
        store.log.append(
            [Event("workspace.connected", {"checkout": connection.top, "agent": connection.agent})]
        )
