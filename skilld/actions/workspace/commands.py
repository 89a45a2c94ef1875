"""`connect`, `disconnect` and `workspace worktree`, from start to end."""

import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress

from skilld.actions.workspace.checkouts import is_marked, put, record, save_settings, stored
from skilld.actions.workspace.connecting import enrol, proposed, refuse_other_identity, scratch_store
from skilld.actions.workspace.relinking import relink, run_errand, take_over
from skilld.actions.workspace.run import ConnectRun
from skilld.config.connections import AGENTS, CLAUDE, CODEX, OPENCLAW, Connection, Mode
from skilld.engine.inputs import load_inputs
from skilld.engine.store import Store
from skilld.events import Event
from skilld.git.commands import is_tracked
from skilld.git.excludes import show_again
from skilld.git.folders import main_of
from skilld.problems import SkilldError, any_error
from skilld.reconcile.contribution import Rewrite
from skilld.reconcile.rewrite import content_of
from skilld.system import locks
from skilld.system.paths import read_link
from skilld.system.statefolder import LOCK_PATIENCE
from skilld.workspace import externals, hooks, worktrees
from skilld.workspace.agent_files import AGENT_FILES, marker_of, optional_of, skills_of
from skilld.workspace.checkout import Checkout, is_inherited
from skilld.workspace.checkout_record import recall, remember
from skilld.workspace.identity import Identity, rendered, settings_of
from skilld.workspace.openclaw import gateway
from skilld.workspace.setup_steps import foreign_jobs, has_jobs


@contextmanager
def _alone(store: Store, top: str) -> Iterator[None]:
    """One such command at a time for a repository. Not the pass's lock, as these fetch and run scripts."""
    load_inputs(store)  # a bad config must not even create the state folder
    with locks.hold(store.connect_lock(main_of(top)), LOCK_PATIENCE):
        yield


def _inherits(store: Store, top: str, agent: str) -> bool:
    """Also a worktree that was moved, or that the checkout's own script made."""
    if known := stored(store, top, agent):
        return known.mode is Mode.INHERITED
    name = AGENT_FILES[agent].files[-1]
    return agent != OPENCLAW and is_inherited(top, main_of(top), name, read_link(f"{top}/{name}"))


def to_relink(store: Store, top: str, sandbox: bool) -> list[str]:
    more = recall(top).sandboxes if sandbox else [agent for agent in AGENTS if _inherits(store, top, agent)]
    return [agent for agent in AGENTS if agent in more or is_marked(store, top, agent)]


def connect(
    store: Store,
    top: str,
    agent: str,
    identity: Identity | None,
    *,
    sandbox: bool,
    again: bool,
    only_due: bool,
) -> ConnectRun:
    """`again` is a relink."""
    if sandbox:
        refuse_other_identity(store, top, identity)
    with scratch_store() if sandbox else nullcontext(store) as own:
        with _alone(own, top):
            if again and not sandbox and _inherits(store, top, agent):
                connection = Connection(top, agent, top, main_of(top), Mode.INHERITED)
                with store.lock():
                    record(store, [connection])
            else:
                mode = Mode.SANDBOX if sandbox else Mode.OWN
                connection = proposed(store, load_inputs(own), top, agent, mode, again)
                enrol(own, connection, identity, again)
            run = ConnectRun(own, connection)
            relink(run, store, only_due)
            for earlier in (
                each for each in own.connected() if each.top == top and each.mode is Mode.LEAVING
            ):
                run.warn(*_leave(own, earlier).problems)
        run.make_pass()  # which now reports what is still due
    return run


def disconnect(store: Store, top: str, agent: str | None) -> tuple[list[ConnectRun], bool]:
    """Worktrees that inherit from the checkout go with it. Also returns whether it removed anything else."""
    with _alone(store, top):
        agents = [agent] if agent else AGENTS
        leaving = [
            each
            for each in store.connected()
            if each.agent in agents
            and (each.top == top or (each.main == top and each.mode is Mode.INHERITED))
        ]
        leaving += _unrecorded(store, top, set(agents) - {each.agent for each in leaving if each.top == top})
        runs = [_leave(store, each) for each in sorted(leaving, key=lambda each: each.top == top)]
        tidied = os.path.isdir(top) and _tidy(store, top, agents)
    return runs, tidied


def _tidy(store: Store, top: str, agents: Sequence[str]) -> bool:
    """What belongs to no connection. Returns whether there was a marker or a hook."""
    with store.lock():
        if store.connected():
            record(store, [])
        found = [_unmark(top, agent) for agent in agents]
        for agent in agents:
            remember(top, agent, sandbox=False, workspace="" if agent == OPENCLAW else None)
        show_again(top, sandboxes=not recall(top).sandboxes)
        with suppress(SkilldError):  # a broken one is reported wherever it matters
            _strike(top, agents)
        return hooks.uninstall(top, [each.top for each in store.connected()]) or any(found)


def _unmark(top: str, agent: str) -> bool:
    """Claude's marker is a generated file, which a pass removes."""
    marker = f"{top}/{AGENT_FILES[agent].marker}"
    ours = agent != CLAUDE and os.path.isfile(marker) and content_of(marker) == b"" and not is_tracked(marker)
    if ours:
        put(Rewrite(marker, b"", None, top))
    return ours


def _unrecorded(store: Store, top: str, agents: set[str]) -> Iterator[Connection]:
    """Wired as a sandbox, or before the state was lost."""
    for agent in sorted(agents):
        surface = AGENT_FILES[agent]
        traces = [surface.marker, *(() if agent == OPENCLAW else surface.files)]
        if any(os.path.lexists(f"{top}/{name}") for name in traces):
            with suppress(SkilldError):  # its folders are another's
                yield proposed(store, load_inputs(store), top, agent, Mode.OWN, relink=False)


def _strike(top: str, agents: Sequence[str]) -> None:
    settings = settings_of(Checkout(top))
    rest = [each for each in settings.texts("agents") if each not in agents]
    if len(rest) < len(settings.texts("agents")):
        save_settings(top, rendered(settings, None, agents=rest), required=False)


def _leave(store: Store, connection: Connection) -> ConnectRun:
    run = ConnectRun(store, connection._replace(mode=Mode.LEAVING))
    with store.lock():
        record(store, [run.connection])
        if not stored(store, connection.top, connection.agent):
            with run.going_on():
                _unmark(connection.top, connection.agent)
    run.make_pass()
    with tempfile.TemporaryDirectory(prefix="skilld-") as scratch:
        take_over(run, store, scratch)
        for copy in externals.copies(Checkout(connection.top), connection):
            run_errand(run, store, externals.ExternalChange(copy, None, None), scratch)
    if has_jobs(connection):
        _remove_jobs(run)
    run.make_pass()
    if not any_error(run.problems):  # else it stays, and a pass finishes once that is fixed
        _forget(run)
    return run


def _remove_jobs(run: ConnectRun) -> None:
    remedy = "Remove those with a key that starts with `exobrain.` yourself:  openclaw cron list --all --json"
    try:
        removed, failures = gateway.sync((), foreign_jobs(run.connection, run.store.connected()))
    except SkilldError as failure:
        removed, failures = [], [failure.problem]
    run.notes += (f"OpenClaw's jobs: {each}." for each in removed)
    run.warn(*(failure._replace(remedy=remedy) for failure in failures))


def _forget(run: ConnectRun) -> None:
    store, connection = run.store, run.connection
    folders = [skills_of(connection), optional_of(connection)]
    folders += [os.path.dirname(folders[0])] if connection.agent != OPENCLAW else []
    with store.lock():
        record(store, [], [connection])
        store.recorded.save(store.recorded.load()._replace(connections=store.connected()))
        store.log.append(
            [Event("workspace.disconnected", {"checkout": connection.top, "agent": connection.agent})]
        )
        for folder in folders:
            with suppress(OSError):  # only an empty one goes
                if os.path.realpath(folder) == folder:
                    os.rmdir(folder)


def worktree(store: Store, top: str, branch: str) -> tuple[str, bool, list[Rewrite], list[ConnectRun]]:
    """Its path, whether it is new, the links to local settings that it got, and its agents."""
    main = main_of(top)
    load_inputs(store)
    path, is_new = worktrees.ensure(main, branch)  # before any lock, as it sets off the hooks
    with _alone(store, top):
        with store.lock():
            links = list(worktrees.local_settings(main, path))
            connections = []
            for agent in (agent for agent in (CLAUDE, CODEX) if is_marked(store, main, agent)):
                own = stored(store, path, agent)
                connections.append(
                    own._replace(main=main) if own else Connection(path, agent, path, main, Mode.INHERITED)
                )
                marker = marker_of(connections[-1])
                if agent == CLAUDE and connections[-1].mode is Mode.INHERITED and not os.path.lexists(marker):
                    links.append(Rewrite(marker, None, f"{main}/{AGENT_FILES[agent].marker}", path))
            record(store, connections)
            for link in links:
                put(link)
        runs = [ConnectRun(store, connection) for connection in connections]
        for run in runs:
            run.make_pass()
    return path, is_new, links, runs
