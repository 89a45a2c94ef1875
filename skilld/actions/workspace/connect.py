"""Connects an agent to a checkout, or relinks the agents that are connected to it."""

import os
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import NamedTuple

from skilld.actions.operations import note_final_change
from skilld.actions.workspace.checkouts import require_team_checkout
from skilld.actions.workspace.connections import (
    find_connection,
    has_marker,
    inherited_connection,
    repository_lock,
    save_connections,
)
from skilld.actions.workspace.disconnect import remove_connection
from skilld.actions.workspace.registration import (
    new_connection,
    refuse_other_identity,
    register,
    scratch_store,
)
from skilld.actions.workspace.relink import IN_SCRIPT, relink
from skilld.actions.workspace.run import ConnectRun, problems_in
from skilld.config.connections import AGENTS, OPENCLAW, Connection, Mode
from skilld.engine.inputs import load_inputs
from skilld.engine.store import Store
from skilld.git.folders import main_of
from skilld.problems import Problem, SkilldError, in_order
from skilld.system.paths import read_link, tilde
from skilld.workspace.agent_files import AGENT_FILES
from skilld.workspace.checkout import is_inherited
from skilld.workspace.checkout_record import load_record
from skilld.workspace.identity import Identity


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
