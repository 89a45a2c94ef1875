"""Connects an agent to a checkout, or relinks the agents that are connected to it."""

import argparse
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import NamedTuple

from skilld.agents import title
from skilld.base.files import write_file
from skilld.base.git.commands import is_tracked
from skilld.base.git.folders import main_of
from skilld.base.paths import Places, read_link, tilde
from skilld.base.problems import InputError, Problem, SkilldError, in_order
from skilld.base.requests import Connect
from skilld.base.text import join_words, plural
from skilld.config.events import Event
from skilld.config.machine import AGENTS, OPENCLAW, Connection, Mode
from skilld.links.contribution import Rewrite
from skilld.links.rewrite import with_hash
from skilld.links.store import Store
from skilld.operations.committing import note_final_change
from skilld.skills import SKILL_FILE
from skilld.terminal import output
from skilld.terminal.arguments import Subcommand, add_json, open_store, request_of
from skilld.terminal.asking import can_ask
from skilld.workspace import connections
from skilld.workspace.agent_files import AGENT_FILES, marker_path
from skilld.workspace.checkout import Checkout, is_inherited
from skilld.workspace.disconnect import remove_connection
from skilld.workspace.identity import (
    ask_for_scopes,
    choose_identity,
    list_agents,
    names_identity,
    save_identity,
)
from skilld.workspace.relink import IN_SCRIPT, relink
from skilld.workspace.runs import ConnectRun, add_checkout_argument, finish, problems_in
from skilld.workspace.scopes import Identity, read_settings_file, stored_identity
from skilld.workspace.skills import Tier
from skilld.workspace.wiring import plan_files, wire


class ConnectResult(NamedTuple):
    runs: list[ConnectRun]  # one for each agent that was not refused
    problems: tuple[Problem, ...]


def connect(store: Store, request: Connect, on_terminal: bool = False) -> ConnectResult:
    """Connect or relink each agent of the request, whose folder is the top of a checkout.

    With one agent, a refusal is raised. With several it becomes a problem, and the others go on.
    """
    identity: Identity | None = None
    problems: list[Problem] = []
    if request.agent and not request.relink:
        connections.require_team_checkout(request.folder)
        identity, problems = choose_identity(request, ask_for_scopes if on_terminal else None)
        agents = [request.agent]
    else:
        agents = _wired_agents(store, request)
    runs = []
    for agent in agents:
        try:
            with output.waiting(f"Wiring {agent}") if on_terminal else nullcontext():
                runs.append(_connect_agent(store, request, agent, identity))
        except SkilldError as failure:
            if len(agents) == 1:
                raise
            problems.append(failure.problem)
    if not request.relink:
        note_final_change(store, f"connect {request.agent} -C {tilde(request.folder)}")
    return ConnectResult(runs, in_order((*problems_in(runs), *problems)))


def _wired_agents(store: Store, request: Connect) -> list[str]:
    """Return those agents of a relink that the checkout is wired to already."""
    top = request.folder
    if request.wire_sandbox:
        without_marker = set(connections.load_record(top).sandboxes)
    else:
        without_marker = {agent for agent in AGENTS if _follows_main_checkout(store, top, agent)}
    named = [request.agent] if request.agent else AGENTS
    agents = [each for each in named if each in without_marker or connections.has_marker(store, top, each)]
    if not agents and not request.hook:
        connections.require_team_checkout(top)
    return agents


def _follows_main_checkout(store: Store, top: str, agent: str) -> bool:
    """Tell whether this is a worktree that inherits the agent's wiring.

    A worktree that was moved, or that the checkout's own script made, has no stored connection.
    It is recognised by its link to the main checkout's context.
    """
    if known := connections.find_connection(store, top, agent):
        return known.mode is Mode.INHERITED
    name = AGENT_FILES[agent].context
    return agent != OPENCLAW and is_inherited(top, main_of(top), name, read_link(f"{top}/{name}"))


def _connect_agent(user_store: Store, request: Connect, agent: str, identity: Identity | None) -> ConnectRun:
    top = request.folder
    with (
        _sandbox_store(user_store, top, identity)
        if request.wire_sandbox
        else nullcontext(user_store) as store
    ):
        with connections.repository_lock(store, top):
            if request.relink and _follows_main_checkout(store, top, agent) and not request.wire_sandbox:
                connection = connections.inherited_connection(top, agent)
            else:
                connection = connections.new_connection(user_store, agent, request)
            _register(store, connection, identity, request.relink)
            run = ConnectRun(store, connection)
            relink(run, user_store, request.hook)
            # An earlier connection is leaving if OpenClaw now has another workspace.
            for earlier in store.connected():
                if earlier.top == top and earlier.mode is Mode.LEAVING:
                    run.warn(*remove_connection(store, earlier).problems)
        # A pass hides `relink-due` while that lock is held, so only this one shows what is still due.
        run.run_pass()
    return run


@contextmanager
def _sandbox_store(user_store: Store, top: str, identity: Identity | None) -> Iterator[Store]:
    """Give a sandbox a temporary state, which has no root or home target and which the daemon never sees.

    Raise if the sandbox would change the identity of a checkout that is really connected.
    """
    connected = any(each.top == top and each.mode is Mode.OWN for each in user_store.connected())
    if connected and identity not in (None, stored_identity(read_settings_file(Checkout(top)))):
        message = f"{tilde(top)} is connected, so a sandbox there cannot have another identity."
        raise SkilldError("no-sandbox", top, message, "Use a copy or a worktree of it.")
    with tempfile.TemporaryDirectory(prefix="skilld-") as folder:
        config = f"{folder}/config.toml"
        write_file(config, b"agents = []\n", durable=False)
        yield Store(Places(config=config, state=folder, data=f"{folder}/data", log=folder, cache=folder))


def _register(store: Store, connection: Connection, identity: Identity | None, is_relink: bool) -> None:
    """Store the connection and, unless this is a relink, write the marker and any new identity."""
    top, agent = connection.top, connection.agent
    if not is_relink:
        # Only a trial: a broken file in the checkout raises here, before anything is written.
        plan_files(connection, wire(Checkout(top), connection, identity).texts)
    with store.lock():
        connections.refuse_shared_workspace(store, connection)
        if agent == OPENCLAW:
            os.makedirs(connection.anchor, exist_ok=True)
        if identity:
            save_identity(top, identity)
        if not is_relink:
            list_agents(top, added=[agent])
        if not is_relink and connection.mode is Mode.OWN:
            _write_marker(connection)
        _save_connection(store, connection)
        record = connections.load_record(top)
        sandboxes = set(record.sandboxes) - {agent}
        if connection.mode is Mode.SANDBOX:
            sandboxes.add(agent)
        elif agent == OPENCLAW:
            record = record._replace(workspace=connection.anchor)
        connections.save_record(top, record._replace(sandboxes=tuple(sorted(sandboxes))))


def _write_marker(connection: Connection) -> None:
    """Create the agent's marker if it is missing, or if it is a link to the main checkout's."""
    path, files = marker_path(connection), AGENT_FILES[connection.agent]
    old = read_link(path)
    inherited = is_inherited(connection.top, connection.main, files.marker, old)
    if inherited or not (os.path.lexists(path) or is_tracked(path)):
        content = with_hash(b"") if files.has_generated_marker else b""
        connections.apply_rewrite(Rewrite(path, old, content, connection.top))


def _save_connection(store: Store, connection: Connection) -> None:
    """Store the connection in place of those that it replaces, and log it if it is new.

    It takes over their finished steps, so that it removes those of their jobs that it does not have.
    """
    known = connections.find_connection(store, connection.top, connection.agent)
    replaced = connections.sharing_workspace(store, connection)
    done = {step for each in (known, *replaced) if each for step in each.done}
    changed = [connection._replace(done=tuple(sorted(done)))]
    if known and known.key != connection.key:  # OpenClaw was connected with another workspace
        changed.append(known._replace(mode=Mode.LEAVING, done=()))
    connections.save_connections(store, changed, dropped=replaced)
    if not known or (known.key, known.mode) != (connection.key, connection.mode):
        fields = {"checkout": connection.top, "agent": connection.agent}
        store.log.append([Event("workspace.connected", fields)])


def connect_summary(run: ConnectRun) -> str:
    """Return the sentence that says what the agent now gets from the checkout."""
    wiring, who = run.status.wiring, title(run.connection.agent)
    if wiring is None:
        return f"{who} keeps what it had of {tilde(run.connection.top)}."
    tiers = [skill.tier for skill in wiring.skills if os.path.isfile(f"{skill.folder}/{SKILL_FILE}")]
    counts = f"{plural(tiers.count(Tier.ALWAYS), 'skill')} always, {tiers.count(Tier.OPTIONAL):,} optional"
    return f"{who} is wired to {tilde(run.connection.top)} as {wiring.identity}: {counts}."


def _configure_connect(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("agent", metavar="AGENT", nargs="?", choices=AGENTS, help=join_words(AGENTS, "or"))
    add_checkout_argument(parser)
    who = parser.add_mutually_exclusive_group()
    who.add_argument("--handle", metavar="NAME", help="your name in the checkout, as in people/NAME")
    who.add_argument("--guest", action="store_true", help="connect without a person's scope")
    parser.add_argument("--host", metavar="NAME", help="your host scope (default: this machine's name)")
    parser.add_argument("--scope", metavar="PATH", action="append", help="a further scope; may be repeated")
    when = parser.add_mutually_exclusive_group()
    when.add_argument(
        "--relink", action="store_true", help="wire the connected agents again, with no questions"
    )
    when.add_argument("--configure", action="store_true", help="ask for the scopes again")
    parser.add_argument(
        "--wire-sandbox", action="store_true", help="wire a throwaway copy once: no hooks, scripts or daemon"
    )
    parser.add_argument(
        "--hook", action="store_true", help="with --relink, for git hooks: print less, and skip needless work"
    )
    add_json(parser)


def _check_usage(request: Connect) -> None:
    if not (request.agent or request.relink):
        remedy = f"Name {join_words(AGENTS, 'or')}, or add --relink."
        raise InputError("usage", "connect", "No agent is named.", remedy)
    if request.relink and names_identity(request):
        raise InputError("usage", "--relink", "--relink never changes who you are.", "Leave it out.")
    if request.hook and not request.relink:
        raise InputError("usage", "--hook", "--hook goes with --relink.", "Add that, or leave it out.")
    if request.guest and request.host:
        raise InputError("usage", "--guest", "A guest has no host.", "Leave one of the two out.")


def _run_connect(arguments: argparse.Namespace) -> int:
    request = request_of(Connect, arguments, scopes=arguments.scope or ())
    _check_usage(request)
    if request.relink and os.environ.get(IN_SCRIPT):  # it would run the script that has started it
        return 0
    store = open_store(arguments)
    top = connections.find_top(store, request.folder)
    runs, problems = connect(store, request._replace(folder=top), on_terminal=can_ask() and not request.hook)
    if not arguments.json:
        for run in runs:
            run.show(only_trashed=request.hook)
            if not request.hook:
                output.line(connect_summary(run))
        if not (runs or problems or request.hook):
            output.line(f"Nothing to relink: {tilde(top)} has no marker of {request.agent or 'an agent'}.")
    return finish(arguments, problems, checkout=top, agents=[run.to_json() for run in runs])


CONNECT_COMMAND = Subcommand(
    description="""Wire a team's checkout to an agent: its scopes' instructions, skills and indexes.
The daemon then keeps it right. This also fetches external skills and runs the scopes' scripts.""",
    example="""skilld connect claude
skilld connect codex --handle me --host laptop
skilld connect --relink""",
    configure=_configure_connect,
    run=_run_connect,
)
