"""Disconnects agents from a checkout, and removes what skilld made for them."""

import argparse
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress

from skilld.agents import title
from skilld.base.git.commands import is_tracked
from skilld.base.git.excludes import unhide
from skilld.base.git.folders import other_home_refusal
from skilld.base.paths import real_path, tilde
from skilld.base.problems import Remedy, Shell, SkilldError, any_error
from skilld.base.requests import Connect
from skilld.base.text import join_words
from skilld.config.events import Event
from skilld.config.machine import AGENTS, OPENCLAW, Connection, Mode
from skilld.links.contribution import Rewrite
from skilld.links.inputs import load_inputs
from skilld.links.rewrite import content_of
from skilld.links.store import Store
from skilld.operations.committing import note_final_change
from skilld.terminal import output
from skilld.terminal.arguments import Subcommand, add_json, open_store
from skilld.workspace import connections, hooks
from skilld.workspace.agent_files import AGENT_FILES, skills_folders
from skilld.workspace.identity import list_agents
from skilld.workspace.openclaw import set_up_openclaw
from skilld.workspace.relink import replace_files
from skilld.workspace.runs import ConnectRun, add_checkout_argument, finish, problems_in
from skilld.workspace.setup_steps import EXTRA_PATHS, JOBS, SetupSteps, steps_done

_BY_HAND = Remedy(
    f"Take the checkout's folders out of {EXTRA_PATHS} yourself.",
    "Remove the jobs with a key that starts with `exobrain.`",
    Shell("openclaw cron list --all --json"),
)


def disconnect(store: Store, top: str, agent: str | None) -> tuple[list[ConnectRun], bool]:
    """Disconnect one agent, or all, from the checkout and from the worktrees that follow it.

    Return a run for each connection, and whether a marker or a hook that belonged to none was removed.
    """
    agents = [agent] if agent else AGENTS
    with connections.repository_lock(store, top):
        stored = [each for each in store.connected() if each.agent in agents]
        worktrees = [each for each in stored if each.main == top != each.top and each.mode is Mode.INHERITED]
        own = [each for each in stored if each.top == top]
        unrecorded = list(_unrecorded_connections(store, top, set(agents) - {each.agent for each in own}))
        runs = [remove_connection(store, each) for each in (*worktrees, *own, *unrecorded)]
        removed_leftovers = os.path.isdir(top) and _remove_leftovers(store, top, agents)
    if runs or removed_leftovers:
        note_final_change(store, " ".join(filter(None, ["disconnect", agent, "-C", tilde(top)])))
    return runs, removed_leftovers


def _unrecorded_connections(store: Store, top: str, agents: set[str]) -> Iterator[Connection]:
    """Yield a connection for each agent that has files here: from a sandbox, or from a lost state."""
    for agent in sorted(agents):
        names = [AGENT_FILES[agent].marker]
        if agent != OPENCLAW:  # its files are in its workspace
            names += AGENT_FILES[agent].files
        if any(os.path.lexists(f"{top}/{name}") for name in names):
            with suppress(SkilldError):  # its folders belong to somebody else
                yield connections.new_connection(store, agent, Connect(folder=top))


def remove_connection(store: Store, connection: Connection) -> ConnectRun:
    """Remove a connection's marker, links, files, fetched skills and jobs, and then forget it.

    After an error it stays stored as `leaving`, so that a pass finishes the work once the error is fixed.
    """
    run = ConnectRun(store, connection._replace(mode=Mode.LEAVING))
    with store.lock():
        connections.save_connections(store, [run.connection])
        if not connections.find_connection(store, connection.top, connection.agent):
            with run.failure_as_warning():
                _remove_marker(connection.top, connection.agent)
    run.run_pass()
    replace_files(run, store)
    set_up_openclaw(run, SetupSteps(jobs=() if steps_done(connection, JOBS) else None), only_due=True)
    # No relink can follow, which is the usual remedy.
    run.warnings = [
        each._replace(remedy=_BY_HAND) if each.code.startswith("openclaw-") else each for each in run.warnings
    ]
    if not any_error(run.problems):
        _forget_connection(store, run.connection)
    return run


def _remove_marker(top: str, agent: str) -> bool:
    """Remove the marker if it is the empty, untracked file that skilld makes. Tell whether it was."""
    if AGENT_FILES[agent].has_generated_marker:  # a pass removes that
        return False
    marker = f"{top}/{AGENT_FILES[agent].marker}"
    if not os.path.isfile(marker) or content_of(marker) != b"" or is_tracked(marker):
        return False
    connections.apply_rewrite(Rewrite(marker, b"", None, top))
    return True


def _forget_connection(store: Store, connection: Connection) -> None:
    """Drop the connection from the state, log that, and remove the folders that are now empty."""
    folders = list(skills_folders(connection))
    if connection.agent != OPENCLAW:
        folders.append(os.path.dirname(folders[0]))
    with store.lock():
        connections.save_connections(store, changed=[], dropped=[connection])
        store.recorded.save(store.recorded.load()._replace(connections=store.connected()))
        fields = {"checkout": connection.top, "agent": connection.agent}
        store.log.append([Event("workspace.disconnected", fields)])
        for folder in folders:
            with suppress(OSError):  # it is not empty, or not there
                if real_path(folder) == folder:
                    os.rmdir(folder)


def _remove_leftovers(store: Store, top: str, agents: Sequence[str]) -> bool:
    """Remove what belongs to no connection. Tell whether there was a marker or a hook to remove."""
    with store.lock():
        if store.connected():
            connections.save_connections(store, changed=[])  # this forgets removed worktrees
        markers_removed = [_remove_marker(top, agent) for agent in agents]
        with suppress(SkilldError):  # the commands that need a broken `.exobrain.json` report it
            list_agents(top, removed=agents)
        if other_home_refusal(top, load_inputs(store).other_homes):
            return any(markers_removed)
        record = connections.load_record(top)
        sandboxes = tuple(agent for agent in record.sandboxes if agent not in agents)
        workspace = "" if OPENCLAW in agents else record.workspace
        connections.save_record(top, record._replace(workspace=workspace, sandboxes=sandboxes))
        unhide(top, sandboxes=not sandboxes)
        return hooks.uninstall(top, [each.top for each in store.connected()]) or any(markers_removed)


def disconnect_summary(run: ConnectRun) -> str:
    """Return the sentence that says whether the agent is disconnected now."""
    agent, top = run.connection.agent, tilde(run.connection.top)
    state = "is not yet wholly" if any_error(run.problems) else "is"
    return f"{title(agent)} {state} disconnected from {top}."


def _configure_disconnect(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "agent", metavar="AGENT", nargs="?", choices=AGENTS, help=f"{join_words(AGENTS, 'or')} (default: all)"
    )
    add_checkout_argument(parser)
    add_json(parser)


def _run_disconnect(arguments: argparse.Namespace) -> int:
    store = open_store(arguments)
    top = connections.find_team_checkout(store, arguments.folder)
    with output.waiting("Disconnecting"):
        runs, removed_leftovers = disconnect(store, top, arguments.agent)
    if not arguments.json:
        for run in runs:
            run.show()
            output.line(disconnect_summary(run))
        if not runs:
            what = "Removed what was left in" if removed_leftovers else "There is nothing to disconnect from"
            output.line(f"{what} {tilde(top)}.")
    return finish(arguments, problems_in(runs), checkout=top, agents=[run.to_json() for run in runs])


DISCONNECT_COMMAND = Subcommand(
    description="""Take an agent's wiring out of a checkout: its marker, links, generated files and jobs.
Fetched skills go to the trash. OpenClaw no longer indexes the knowledge. Its other settings stay.""",
    example="skilld disconnect codex",
    configure=_configure_disconnect,
    run=_run_disconnect,
)
