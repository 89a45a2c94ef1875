"""Creates a connection: decides who is connecting, checks that it is allowed, and stores it."""

import os
import socket
import tempfile
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from skilld.base.files import write_file
from skilld.base.git.commands import git_output, is_tracked
from skilld.base.git.folders import main_of
from skilld.base.paths import Places, read_link, tilde, within_any
from skilld.base.problems import InputError, Problem, Remedy, SkilldError, warning
from skilld.base.requests import Disconnect
from skilld.config.events import Event
from skilld.config.machine import OPENCLAW, Connection, Mode
from skilld.links.contribution import Rewrite
from skilld.links.rewrite import with_hash
from skilld.links.store import Store
from skilld.links.survey import Inputs
from skilld.links.surveying import home_folders
from skilld.workspace.agent_files import AGENT_FILES, marker_path
from skilld.workspace.checkout import Checkout, is_inherited, load_record, update_record
from skilld.workspace.connections import apply_rewrite, find_connection, save_connections, save_settings
from skilld.workspace.openclaw import named_workspace, usual_workspace
from skilld.workspace.scopes import (
    GLOBAL,
    Identity,
    ScopeList,
    read_settings_file,
    stored_identity,
    updated_settings,
)
from skilld.workspace.setup_steps import JOBS_UNFINISHED, has_jobs
from skilld.workspace.status import refuse_shared_skills_folder
from skilld.workspace.wiring import plan_files, wire

# Shows every scope with some already ticked, and returns those that the user leaves ticked.
ScopeMenu = Callable[[Sequence[str], Collection[str]], Collection[str]]


class IdentityFlags(NamedTuple):
    """What the command line says about who the user is."""

    handle: str | None = None
    host: str | None = None
    scopes: tuple[str, ...] = ()
    guest: bool = False

    @property
    def any_given(self) -> bool:
        return self.guest or bool(self.scopes) or self.handle is not None or self.host is not None


class IdentityChoice(NamedTuple):
    identity: Identity | None  # None keeps the stored one, or guest if there is none
    warnings: tuple[Problem, ...] = ()


def choose_identity(
    top: str, flags: IdentityFlags, menu: ScopeMenu | None, *, ask_again: bool, is_sandbox: bool
) -> IdentityChoice:
    """Return who the user is. `menu` is None if there is no terminal to ask on.

    Flags come first. Without them the menu is shown if `ask_again` is set, or if no identity is stored
    and this is not a sandbox.
    """
    checkout = Checkout(top)
    settings = read_settings_file(checkout)
    if flags.any_given:
        return _from_flags(checkout, flags)
    if menu is None:
        if ask_again:
            raise InputError(
                "no-terminal", top, "--configure needs a terminal.", "Use --handle, --scope or --guest."
            )
        return IdentityChoice(None)
    is_stored = "connected_scopes" in settings
    if not ask_again and (is_stored or is_sandbox):
        return IdentityChoice(None)
    return IdentityChoice(_from_menu(checkout, stored_identity(settings) if is_stored else None, menu))


def _from_flags(checkout: Checkout, flags: IdentityFlags) -> IdentityChoice:
    scope_list = ScopeList(checkout)
    extra = [scope for scope in map(scope_list.require_scope, flags.scopes) if scope != GLOBAL]
    handle = flags.handle
    if handle is None and flags.host is not None:
        persons = stored_identity(read_settings_file(checkout)).persons
        if not persons:
            raise InputError("usage", "--host", "A host belongs to a person.", "Add --handle NAME.")
        handle = persons[0]
    if handle is None:
        return IdentityChoice(Identity(tuple(dict.fromkeys(extra))))
    person = scope_list.require_person(handle)
    host = scope_list.host(person, flags.host or _this_host())
    identity = Identity(tuple(dict.fromkeys([host or person, *extra])), (os.path.basename(person),))
    if flags.host and not host:
        message = f"{person} has no host {flags.host}, so only the person is connected."
        remedy = f"If you want one, create {person}/hosts/{flags.host}/AGENTS.md and connect again."
        return IdentityChoice(identity, (warning("scope-missing", flags.host, message, remedy),))
    return IdentityChoice(identity)


def _from_menu(checkout: Checkout, stored: Identity | None, menu: ScopeMenu) -> Identity | None:
    """Ask for the user's scopes. The menu starts from the stored ones, or else from a guess."""
    scope_list = ScopeList(checkout)
    if not scope_list.scopes:
        return None if stored is None else Identity()
    stored = stored or Identity()
    guessed = _guess_scopes(checkout.top, scope_list)
    ticked = menu(scope_list.scopes, stored.scopes or guessed)
    return _from_ticked(scope_list, ticked, likely_persons=[*stored.persons, *map(os.path.basename, guessed)])


def _from_ticked(scope_list: ScopeList, ticked: Collection[str], likely_persons: Collection[str]) -> Identity:
    """Return the identity that the ticked scopes mean.

    It has at most one person, a likely one if possible. Ticking a colleague's scope too lets the user
    read it, but does not make the colleague's skills the user's own.
    """
    scopes = tuple(scope for scope in scope_list.scopes if scope in ticked)
    persons = [
        os.path.basename(person)
        for person in filter(scope_list.is_person, scope_list.scopes)
        if any(scope == person or scope.startswith(f"{person}/") for scope in scopes)
    ]
    if not persons:
        return Identity(scopes)
    person = next((person for person in persons if person in likely_persons), persons[0])
    return Identity(scopes, (person,))


def _guess_scopes(top: str, scope_list: ScopeList) -> list[str]:
    """Return the person's scope that matches the git or login name, and that person's scope for this host."""
    email = git_output(top, "config", "user.email") or ""
    name = git_output(top, "config", "user.name") or ""
    handles = (email.partition("@")[0], os.environ.get("USER", ""), name, name.partition(" ")[0])
    for handle in filter(None, handles):
        person = scope_list.person(handle)
        if person and scope_list.is_person(person):
            host = scope_list.host(person, _this_host())
            return [person, host] if host else [person]
    return []


def _this_host() -> str:
    return socket.gethostname().partition(".")[0]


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
