"""`skilld workspace`: lists the checkouts, makes a worktree, and switches and syncs mounts."""

import argparse
import os
import sys
from contextlib import redirect_stdout
from typing import NamedTuple

from skilld.base.addresses import without_credentials
from skilld.base.git.commands import is_tracked
from skilld.base.git.folders import git_dirs, main_of
from skilld.base.paths import absolute, tilde
from skilld.base.problems import (
    InputError,
    Problem,
    Remedy,
    SkilldError,
    any_error,
    problems_json,
    system_error,
)
from skilld.base.requests import Command
from skilld.base.text import did_you_mean, plural
from skilld.config.machine import CLAUDE, CODEX, Connection, Mode
from skilld.links.contribution import Rewrite
from skilld.links.describe import rewrites_json
from skilld.links.inputs import load_inputs
from skilld.links.passes import locked_inputs, run_pass
from skilld.links.plan import Options
from skilld.links.store import Store
from skilld.terminal import output
from skilld.terminal.arguments import Subcommand, add_json, open_store, subcommand, survey_any_config
from skilld.terminal.passes import print_changes
from skilld.workspace import syncing
from skilld.workspace.agent_files import AGENT_FILES, marker_path
from skilld.workspace.checkout import Checkout
from skilld.workspace.connections import (
    ConnectRun,
    apply_rewrite,
    find_connection,
    find_top,
    has_marker,
    inherited_connection,
    problems_in,
    repository_lock,
    require_team_checkout,
    save_connections,
    save_settings,
)
from skilld.workspace.describe import connection_rows, connections_json
from skilld.workspace.health import HEALTH_COMMAND
from skilld.workspace.hooks import keep_out_of_git
from skilld.workspace.mounts import Mount, mounts_of
from skilld.workspace.scopes import read_settings_file, updated_settings
from skilld.workspace.syncing import ensure_worktree, local_settings_links
from skilld.workspace.terminal import add_checkout_argument, print_problems, print_run, run_json


def _configure_listing(parser: argparse.ArgumentParser) -> None:
    """Add nothing, as this command has no argument of its own."""


def _run_listing(arguments: argparse.Namespace) -> int:
    survey = survey_any_config(arguments)
    if arguments.json:
        output.json({"workspaces": connections_json(survey)})
    elif rows := connection_rows(survey):
        output.columns([("CHECKOUT", "AGENT", "STATE", ""), *rows])
    else:
        output.line(f"No checkout is connected. In one, run:  {Command('connect AGENT')}")
    return 0


LISTING_COMMAND = Subcommand(
    description="List the connected checkouts and their agents.",
    example="skilld workspace list",
    configure=_configure_listing,
    run=_run_listing,
)


class WorktreeResult(NamedTuple):
    path: str
    is_new: bool
    links: list[Rewrite]  # the links to the main checkout's files that were made
    runs: list[ConnectRun]  # one for each agent


def set_up_worktree(store: Store, top: str, branch: str) -> WorktreeResult:
    """Make the branch's worktree if it is missing, and wire it to the main checkout's agents."""
    main = main_of(top)
    load_inputs(store)  # raises for a bad config, before anything is made
    # No lock is held yet, because git runs the hooks, and their relink takes the locks too.
    path, is_new = ensure_worktree(main, branch)
    with repository_lock(store, top):
        with store.lock():
            links = list(local_settings_links(main, path))
            connections = _worktree_connections(store, main, path)
            links += filter(None, map(_missing_marker_link, connections))
            save_connections(store, connections)
            for link in links:
                apply_rewrite(link)
        runs = [ConnectRun(store, connection) for connection in connections]
        for run in runs:
            run.run_pass()
    return WorktreeResult(path, is_new, links, runs)


def _worktree_connections(store: Store, main: str, path: str) -> list[Connection]:
    """Return a connection for each agent of the main checkout. One that is stored keeps its mode."""
    connections = []
    for agent in (CLAUDE, CODEX):  # OpenClaw's workspace serves one checkout only
        if has_marker(store, main, agent):
            known = find_connection(store, path, agent)
            connections.append(
                known._replace(main=main) if known else inherited_connection(path, agent, main)
            )
    return connections


def _missing_marker_link(connection: Connection) -> Rewrite | None:
    """Return the link to a generated marker, if the worktree lacks it. A pass never creates a marker."""
    marker = marker_path(connection)
    files = AGENT_FILES[connection.agent]
    if not files.has_generated_marker or connection.mode is not Mode.INHERITED or os.path.lexists(marker):
        return None
    return Rewrite(marker, None, f"{connection.main}/{files.marker}", connection.top)


def _configure_worktree(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("branch", metavar="BRANCH", help="its branch; a new one starts from the trunk")
    add_checkout_argument(parser)


def _run_worktree(arguments: argparse.Namespace) -> int:
    store = open_store(arguments)
    top = require_team_checkout(find_top(store, arguments.checkout))
    path, is_new, links, runs = set_up_worktree(store, top, arguments.branch)
    problems = problems_in(runs)
    if arguments.json:
        content = {"path": path, "created": is_new, "files": rewrites_json(links)}
        output.json({**content, "agents": list(map(run_json, runs)), "problems": problems_json(problems)})
    else:
        # Only the path goes to standard output, so that `cd "$(...)"` works.
        with redirect_stdout(sys.stderr):
            print_changes((), links)
            for each in runs:
                print_run(each)
        print_problems(problems)
        output.line(path)
    return int(any_error(problems))


WORKTREE_COMMAND = Subcommand(
    description="""Make a sibling worktree that inherits the checkout's context, skills and local settings.
It prints only the path. Running it again repairs the worktree.""",
    example="skilld workspace worktree fix/login",
    configure=_configure_worktree,
    run=_run_worktree,
)


def declared_mounts(top: str, name: str | None = None) -> list[Mount]:
    """Return the checkout's mounts, or only the one with this name. Raise if there is no such mount."""
    checkout = Checkout(top)
    mounts = list(mounts_of(checkout, read_settings_file(checkout)))
    if name and name not in (names := [mount.name for mount in mounts]):
        remedy = did_you_mean(name, names, Remedy("See the mounts", Command("workspace mounts")))
        raise InputError("unknown-mount", name, f"{tilde(top)}/mounts.json has no mount {name}.", remedy)
    return [mount for mount in mounts if name in (None, mount.name)]


def set_enabled(store: Store, top: str, name: str, enabled: bool, path: str | None) -> None:
    """Switch a mount on or off for this machine. `path` names a clone that the user already has.

    It is stored in the `.exobrain.json` that the checkout uses. For a worktree, that is usually the main
    checkout's.
    """
    declared_mounts(top, name)
    if path and not git_dirs(path):
        raise InputError(
            "not-a-checkout",
            path,
            f"{tilde(path)} is not a git checkout.",
            "Clone the mount there, or leave out --path.",
        )
    load_inputs(store)
    with store.lock():
        settings = read_settings_file(Checkout(top))
        states = settings.get("mounts") or {}
        state = {**(states.get(name) or {}), "enabled": enabled}
        if path:
            state["path"] = path
        owner = os.path.dirname(settings.path) if os.path.lexists(settings.path) else main_of(top)
        if state != states.get(name):
            save_settings(owner, updated_settings(settings, None, mounts={**states, name: state}))


def sync(store: Store, top: str, name: str | None) -> tuple[dict[str, str], list[Problem]]:
    """Sync the enabled mounts, or only the named one, and then run a pass to update the indexes.

    Return what happened to each by name, and a problem for each that was left unchanged.
    """
    mounts = [mount for mount in declared_mounts(top, name) if mount.enabled]
    load_inputs(store)
    results, problems = {}, []
    main, settings = main_of(top), read_settings_file(Checkout(top))
    for mount in mounts:
        try:
            if mount.has_custom_path and is_tracked(settings.path):
                message = f"git tracks {tilde(settings.path)}, so its path for {mount.name} is not trusted."
                raise SkilldError("mount-left", mount.folder, message, "Take that file out of git.")
            results[mount.name] = syncing.sync(mount, main)
            if not mount.has_custom_path:
                with store.lock():
                    keep_out_of_git(main, mount.folder)
        except SkilldError as failure:
            problems.append(failure.problem._replace(subject=mount.folder))
        except OSError as failure:
            problems.append(system_error(failure).problem)
    with locked_inputs(store) as inputs:
        run_pass(inputs, store, Options(prune=False))
    return results, problems


def _configure_mounts(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "verb", nargs="?", choices=("sync", "enable", "disable"), help="default: only show them"
    )
    parser.add_argument("name", metavar="NAME", nargs="?", help="one mount")
    parser.add_argument("--path", metavar="DIR", help="with enable: a checkout of it that you already have")
    add_checkout_argument(parser)


def _run_mounts(arguments: argparse.Namespace) -> int:
    store, verb, name = open_store(arguments), arguments.verb, arguments.name
    if (verb in ("enable", "disable") and not name) or (arguments.path and verb != "enable"):
        message = "`enable` and `disable` take a mount's name, and only `enable` takes --path."
        raise InputError("usage", "mounts", message, Remedy("See", Command("workspace mounts --help")))
    top = require_team_checkout(find_top(store, arguments.checkout))
    results: dict[str, str] = {}
    problems: list[Problem] = []
    if verb in ("enable", "disable"):
        set_enabled(store, top, name, verb == "enable", arguments.path and absolute(arguments.path))
    if verb:
        with output.waiting("Syncing"):
            results, problems = sync(store, top, name)
    mounts = declared_mounts(top, name)
    if arguments.json:
        rows = [_as_json(mount, results.get(mount.name)) for mount in mounts]
        output.json({"checkout": top, "mounts": rows, "problems": problems_json(problems)})
    else:
        output.columns([(mount.name, _state(mount), results.get(mount.name, "")) for mount in mounts])
        if not mounts:
            output.line(f"{tilde(top)} declares no mount.")
        print_problems(problems)
    return int(bool(problems))


def _as_json(mount: Mount, result: str | None) -> dict[str, object]:
    return {
        "name": mount.name,
        "repo": without_credentials(mount.repo),
        "audience": mount.audience,
        "enabled": mount.enabled,
        "path": mount.folder,
        "domains": mount.domains,
        "result": result,
    }


def _state(mount: Mount) -> str:
    if not mount.enabled:
        return f"off. Switch it on:  {Command('workspace mounts enable', (mount.name,))}"
    if mount.domains is None:
        return f"not checked out. Fetch it:  {Command('workspace mounts sync')}"
    return f"{plural(len(mount.domains), 'domain')} in {tilde(mount.folder)}"


MOUNTS_COMMAND = Subcommand(
    description="""Show the checkout's mounts: other repositories whose knowledge its index lists.
`sync` clones or fast-forwards the enabled ones. It skips one that has changes or is on another branch.""",
    example="""skilld workspace mounts enable handbook
skilld workspace mounts sync""",
    configure=_configure_mounts,
    run=_run_mounts,
)


_ACTIONS = {
    "list": LISTING_COMMAND,
    "health": HEALTH_COMMAND,
    "worktree": WORKTREE_COMMAND,
    "mounts": MOUNTS_COMMAND,
}


def _configure_workspace(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", metavar="ACTION", required=True)
    for name, command in _ACTIONS.items():
        action = subcommand(actions, name, command.description, command.example)
        command.configure(action)
        add_json(action)


def _run_workspace(arguments: argparse.Namespace) -> int:
    return _ACTIONS[arguments.action].run(arguments)


WORKSPACE_COMMAND = Subcommand(
    description="Look after the team checkouts that `skilld connect` has wired.",
    example="skilld workspace health",
    configure=_configure_workspace,
    run=_run_workspace,
)
