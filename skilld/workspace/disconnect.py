"""Disconnects agents from a checkout, and removes what skilld made for them."""

import argparse
import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from skilld.agents import title
from skilld.base.git.commands import is_tracked
from skilld.base.git.excludes import unhide
from skilld.base.git.folders import other_home_refusal
from skilld.base.paths import real_path, tilde
from skilld.base.problems import Remedy, Shell, SkilldError, any_error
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
from skilld.workspace import hooks, openclaw_gateway
from skilld.workspace.agent_files import AGENT_FILES, optional_skills_folder, skills_folder
from skilld.workspace.checkout import Checkout, load_record, update_record
from skilld.workspace.connections import (
    ConnectRun,
    apply_rewrite,
    find_connection,
    find_team_checkout,
    problems_in,
    repository_lock,
    save_connections,
    save_settings,
)
from skilld.workspace.externals import ExternalChange, fetched_skills
from skilld.workspace.registration import new_connection
from skilld.workspace.relink import apply_external_change, replace_connector_files
from skilld.workspace.scopes import read_settings_file, updated_settings
from skilld.workspace.setup_steps import foreign_jobs, has_jobs
from skilld.workspace.terminal import add_checkout_argument, print_problems, print_run, print_runs_json


class DisconnectResult(NamedTuple):
    runs: list[ConnectRun]  # one for each connection
    removed_leftovers: bool  # whether a marker or a hook that belonged to no connection was removed


def disconnect(store: Store, top: str, agent: str | None) -> DisconnectResult:
    """Disconnect one agent, or all, from the checkout and from the worktrees that follow it."""
    agents = [agent] if agent else AGENTS
    with repository_lock(store, top):
        connections = [each for each in store.connected() if each.agent in agents]
        worktrees = [
            each for each in connections if each.main == top != each.top and each.mode is Mode.INHERITED
        ]
        own = [each for each in connections if each.top == top]
        unrecorded = list(_unrecorded_connections(store, top, set(agents) - {each.agent for each in own}))
        runs = [remove_connection(store, each) for each in (*worktrees, *own, *unrecorded)]
        removed_leftovers = os.path.isdir(top) and _remove_leftovers(store, top, agents)
    if runs or removed_leftovers:
        note_final_change(store, " ".join(filter(None, ["disconnect", agent, "-C", tilde(top)])))
    return DisconnectResult(runs, removed_leftovers)


def _unrecorded_connections(store: Store, top: str, agents: set[str]) -> Iterator[Connection]:
    """Yield a connection for each agent that has files here: from a sandbox, or from a lost state."""
    for agent in sorted(agents):
        names = [AGENT_FILES[agent].marker]
        if agent != OPENCLAW:  # its files are in its workspace
            names += AGENT_FILES[agent].files
        if any(os.path.lexists(f"{top}/{name}") for name in names):
            with suppress(SkilldError):  # its folders belong to somebody else
                yield new_connection(store, load_inputs(store), top, agent, Mode.OWN, is_relink=False)


def remove_connection(store: Store, connection: Connection) -> ConnectRun:
    """Remove a connection's marker, links, files, fetched skills and jobs, and then forget it.

    After an error it stays stored as `leaving`, so that a pass finishes the work once the error is fixed.
    """
    run = ConnectRun(store, connection._replace(mode=Mode.LEAVING))
    with store.lock():
        save_connections(store, [run.connection])
        if not find_connection(store, connection.top, connection.agent):
            with run.failure_as_warning():
                _remove_marker(connection.top, connection.agent)
    run.run_pass()
    with tempfile.TemporaryDirectory(prefix="skilld-") as scratch:
        replace_connector_files(run, store, scratch)
        for copy in fetched_skills(Checkout(connection.top), connection):
            removal = ExternalChange(copy, destination=None, git_upstream=None)
            apply_external_change(run, store, removal, scratch)
    if has_jobs(connection):
        _remove_jobs(run)
    run.run_pass()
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
    apply_rewrite(Rewrite(marker, b"", None, top))
    return True


def _remove_jobs(run: ConnectRun) -> None:
    remedy = Remedy(
        "Remove those with a key that starts with `exobrain.` yourself",
        Shell("openclaw cron list --all --json"),
    )
    try:
        removed, failures = openclaw_gateway.sync((), foreign_jobs(run.connection, run.store.connected()))
    except SkilldError as failure:
        removed, failures = [], [failure.problem]
    run.notes += (f"OpenClaw's jobs: {each}." for each in removed)
    run.warn(*(failure._replace(remedy=remedy) for failure in failures))


def _forget_connection(store: Store, connection: Connection) -> None:
    """Drop the connection from the state, log that, and remove the folders that are now empty."""
    folders = [skills_folder(connection), optional_skills_folder(connection)]
    if connection.agent != OPENCLAW:
        folders.append(os.path.dirname(skills_folder(connection)))
    with store.lock():
        save_connections(store, changed=[], dropped=[connection])
        store.recorded.save(store.recorded.load()._replace(connections=store.connected()))
        store.log.append(
            [Event("workspace.disconnected", {"checkout": connection.top, "agent": connection.agent})]
        )
        for folder in folders:
            with suppress(OSError):  # it is not empty, or not there
                if real_path(folder) == folder:
                    os.rmdir(folder)


def _remove_leftovers(store: Store, top: str, agents: Sequence[str]) -> bool:
    """Remove what belongs to no connection. Tell whether there was a marker or a hook to remove."""
    with store.lock():
        if store.connected():
            save_connections(store, changed=[])  # this forgets removed worktrees
        markers_removed = [_remove_marker(top, agent) for agent in agents]
        with suppress(SkilldError):  # the commands that need a broken `.exobrain.json` report it
            _remove_from_settings(top, agents)
        if other_home_refusal(top, load_inputs(store).other_homes):
            return any(markers_removed)
        for agent in agents:
            update_record(top, agent, sandbox=False, workspace="" if agent == OPENCLAW else None)
        unhide(top, sandboxes=not load_record(top).sandboxes)
        return hooks.uninstall(top, [each.top for each in store.connected()]) or any(markers_removed)


def _remove_from_settings(top: str, agents: Sequence[str]) -> None:
    """Take the agents off the list in `.exobrain.json`."""
    settings = read_settings_file(Checkout(top))
    listed = settings.texts("agents")
    remaining = [agent for agent in listed if agent not in agents]
    if len(remaining) < len(listed):
        save_settings(top, updated_settings(settings, None, agents=remaining), required=False)


def _configure_disconnect(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "agent", metavar="AGENT", nargs="?", choices=AGENTS, help=f"{join_words(AGENTS, 'or')} (default: all)"
    )
    add_checkout_argument(parser)
    add_json(parser)


def _run_disconnect(arguments: argparse.Namespace) -> int:
    store = open_store(arguments)
    top = find_team_checkout(store, arguments.checkout)
    with output.waiting("Disconnecting"):
        runs, removed_leftovers = disconnect(store, top, arguments.agent)
    problems = problems_in(runs)
    if arguments.json:
        print_runs_json(top, runs, problems)
        return int(any_error(problems))
    for each in runs:
        print_run(each)
        state = "is not yet wholly" if any_error(each.problems) else "is"
        stays = " Its settings stay as they are." if each.connection.agent == OPENCLAW else ""
        output.line(
            f"{title(each.connection.agent)} {state} disconnected from {tilde(each.connection.top)}.{stays}"
        )
    if not runs and removed_leftovers:
        output.line(f"Removed what was left in {tilde(top)}.")
    elif not runs:
        output.line(f"There is nothing to disconnect from {tilde(top)}.")
    print_problems(problems)
    return int(any_error(problems))


DISCONNECT_COMMAND = Subcommand(
    description="""Take an agent's wiring out of a checkout: its marker, links, generated files and jobs.
Fetched skills go to the trash. Your identity and OpenClaw's settings stay.""",
    example="skilld disconnect codex",
    configure=_configure_disconnect,
    run=_run_disconnect,
)
