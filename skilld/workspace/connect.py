"""Connects an agent to a checkout, or relinks the agents that are connected to it."""

import argparse
import os
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import NamedTuple

from skilld.base.git.folders import main_of
from skilld.base.paths import read_link, tilde
from skilld.base.problems import InputError, Problem, SkilldError, any_error, in_order
from skilld.base.text import join_words
from skilld.config.machine import AGENTS, OPENCLAW, Connection, Mode
from skilld.links.inputs import load_inputs
from skilld.links.store import Store
from skilld.operations.committing import note_final_change
from skilld.terminal import output
from skilld.terminal.arguments import Subcommand, add_json, open_store
from skilld.terminal.asking import can_ask
from skilld.workspace.agent_files import AGENT_FILES
from skilld.workspace.checkout import is_inherited, load_record
from skilld.workspace.connections import (
    ConnectRun,
    find_connection,
    find_top,
    has_marker,
    inherited_connection,
    problems_in,
    repository_lock,
    require_team_checkout,
    save_connections,
)
from skilld.workspace.disconnect import remove_connection
from skilld.workspace.registration import (
    IdentityFlags,
    choose_identity,
    new_connection,
    refuse_other_identity,
    register,
    scratch_store,
)
from skilld.workspace.relink import IN_SCRIPT, relink
from skilld.workspace.scopes import Identity
from skilld.workspace.terminal import (
    add_checkout_argument,
    ask_for_scopes,
    print_problems,
    print_run,
    print_runs_json,
    print_trashed,
    summary,
)


class ConnectRequest(NamedTuple):
    top: str
    agent: str | None  # None, for a relink only, means every connected agent
    identity: Identity | None = None  # None keeps the stored one
    is_relink: bool = False
    is_sandbox: bool = False
    from_hook: bool = False  # a git hook asks, so slow steps are taken only if they are due


class ConnectResult(NamedTuple):
    runs: list[ConnectRun]  # one for each agent that was not refused
    problems: tuple[Problem, ...]
    found_agent: bool  # false if there was nothing to relink


def is_inside_scope_script() -> bool:
    """Tell whether a scope's script started this process. A relink would then run that script again."""
    return bool(os.environ.get(IN_SCRIPT))


def connect(
    store: Store, request: ConnectRequest, while_wiring: Callable[[str], AbstractContextManager[None]]
) -> ConnectResult:
    """Connect or relink each agent of the request, inside the context that `while_wiring(agent)` gives.

    With one agent, a refusal is raised. With several it becomes a problem, and the others go on.
    """
    agents = _agents_of(store, request)
    runs: list[ConnectRun] = []
    refusals: list[Problem] = []
    for agent in agents:
        try:
            with while_wiring(agent):
                runs.append(_connect_agent(store, request, agent))
        except SkilldError as failure:
            if len(agents) == 1:
                raise
            refusals.append(failure.problem)
    if runs and not request.is_relink:
        note_final_change(store, f"connect {' '.join(agents)} -C {tilde(request.top)}")
    return ConnectResult(runs, in_order((*problems_in(runs), *refusals)), found_agent=bool(agents))


def _agents_of(store: Store, request: ConnectRequest) -> list[str]:
    """Return the agent to connect or, for a relink, those that the checkout is wired to already."""
    top = request.top
    if not request.is_relink:
        assert request.agent
        return [request.agent]
    if request.is_sandbox:
        without_marker = set(load_record(top).sandboxes)
    else:
        without_marker = {agent for agent in AGENTS if _follows_main_checkout(store, top, agent)}
    wired = [agent for agent in AGENTS if agent in without_marker or has_marker(store, top, agent)]
    agents = [agent for agent in wired if request.agent in (None, agent)]
    if not agents and not request.from_hook:
        require_team_checkout(top)
    return agents


def _follows_main_checkout(store: Store, top: str, agent: str) -> bool:
    """Tell whether this is a worktree that inherits the agent's wiring.

    A worktree that was moved, or that the checkout's own script made, has no stored connection.
    It is recognised by its link to the main checkout's context.
    """
    if known := find_connection(store, top, agent):
        return known.mode is Mode.INHERITED
    name = AGENT_FILES[agent].context
    return agent != OPENCLAW and is_inherited(top, main_of(top), name, read_link(f"{top}/{name}"))


def _connect_agent(user_store: Store, request: ConnectRequest, agent: str) -> ConnectRun:
    top = request.top
    if request.is_sandbox:
        refuse_other_identity(user_store, top, request.identity)
    with scratch_store() if request.is_sandbox else nullcontext(user_store) as store:
        with repository_lock(store, top):
            run = ConnectRun(store, _store_connection(store, user_store, request, agent))
            relink(run, user_store, only_due=request.from_hook)
            # An earlier connection is leaving if OpenClaw now has another workspace.
            for earlier in store.connected():
                if earlier.top == top and earlier.mode is Mode.LEAVING:
                    run.warn(*remove_connection(store, earlier).problems)
        # A pass hides `relink-due` while that lock is held, so only this one shows what is still due.
        run.run_pass()
    return run


def _store_connection(store: Store, user_store: Store, request: ConnectRequest, agent: str) -> Connection:
    """Make the agent's connection, save it in `store`, and return it. The stores differ for a sandbox."""
    top = request.top
    if request.is_relink and not request.is_sandbox and _follows_main_checkout(store, top, agent):
        connection = inherited_connection(top, agent, main_of(top))
        with store.lock():
            save_connections(store, [connection])
        return connection
    mode = Mode.SANDBOX if request.is_sandbox else Mode.OWN
    connection = new_connection(user_store, load_inputs(store), top, agent, mode, request.is_relink)
    register(store, connection, request.identity, request.is_relink)
    return connection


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


def _identity_flags(arguments: argparse.Namespace) -> IdentityFlags:
    return IdentityFlags(
        handle=arguments.handle,
        host=arguments.host,
        scopes=tuple(arguments.scope or ()),
        guest=arguments.guest,
    )


def _check_usage(arguments: argparse.Namespace) -> None:
    if not (arguments.agent or arguments.relink):
        raise InputError(
            "usage", "connect", "No agent is named.", f"Name {join_words(AGENTS, 'or')}, or add --relink."
        )
    if arguments.relink and _identity_flags(arguments).any_given:
        raise InputError("usage", "--relink", "--relink never changes who you are.", "Leave it out.")
    if arguments.hook and not arguments.relink:
        raise InputError("usage", "--hook", "--hook goes with --relink.", "Add that, or leave it out.")
    if arguments.guest and arguments.host:
        raise InputError("usage", "--guest", "A guest has no host.", "Leave one of the two out.")


def _run_connect(arguments: argparse.Namespace) -> int:
    _check_usage(arguments)
    if arguments.relink and is_inside_scope_script():
        return 0
    store = open_store(arguments)
    top = find_top(store, arguments.checkout)
    request = ConnectRequest(
        top=top,
        agent=arguments.agent,
        identity=None if arguments.relink else _ask_identity(arguments, require_team_checkout(top)),
        is_relink=arguments.relink,
        is_sandbox=arguments.wire_sandbox,
        from_hook=arguments.hook,
    )

    def spinner(agent: str) -> AbstractContextManager[None]:
        return nullcontext() if arguments.hook else output.waiting(f"Wiring {agent}")

    result = connect(store, request, spinner)
    if arguments.json:
        print_runs_json(top, result.runs, result.problems)
    else:
        _print_result(request, result)
    return int(any_error(result.problems))


def _ask_identity(arguments: argparse.Namespace, top: str) -> Identity | None:
    menu = ask_for_scopes if can_ask() else None
    choice = choose_identity(
        top,
        _identity_flags(arguments),
        menu,
        ask_again=arguments.configure,
        is_sandbox=arguments.wire_sandbox,
    )
    if choice.warnings:
        output.problems(choice.warnings, sys.stderr)
    return choice.identity


def _print_result(request: ConnectRequest, result: ConnectResult) -> None:
    for each in result.runs:
        if request.from_hook:
            print_trashed(each)
        else:
            print_run(each)
            output.line(summary(each))
    if not (result.found_agent or request.from_hook):
        output.line(
            f"Nothing to relink: {tilde(request.top)} has no marker of {request.agent or 'an agent'}."
        )
    print_problems(result.problems)


CONNECT_COMMAND = Subcommand(
    description="""Wire a team's checkout to an agent: its scopes' instructions, skills and indexes.
The daemon then keeps it right. This also fetches external skills and runs the scopes' scripts.""",
    example="""skilld connect claude
skilld connect codex --handle me --host laptop
skilld connect --relink""",
    configure=_configure_connect,
    run=_run_connect,
)
