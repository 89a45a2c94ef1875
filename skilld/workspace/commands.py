"""`skilld workspace`, with its actions that list the checkouts and that make a worktree."""

import argparse
import glob
import os
import sys
from collections.abc import Iterator
from contextlib import redirect_stdout

from skilld.base.git.commands import git, git_output, is_tracked, try_git, worktrees
from skilld.base.git.folders import main_of
from skilld.base.paths import read_link, real_path, tilde
from skilld.base.problems import InputError, SkilldError
from skilld.base.requests import Connect
from skilld.config.machine import CLAUDE, CODEX, Mode
from skilld.links.contribution import Rewrite
from skilld.links.describe import rewrites_json
from skilld.links.inputs import load_inputs
from skilld.links.store import Store
from skilld.terminal import output
from skilld.terminal.arguments import Subcommand, add_json, open_store, subcommand, survey_any_config
from skilld.terminal.passes import print_changes
from skilld.workspace import connections
from skilld.workspace.agent_files import AGENT_FILES, marker_path
from skilld.workspace.checkout import is_inherited
from skilld.workspace.describe import connection_rows, connections_json
from skilld.workspace.health import HEALTH_COMMAND
from skilld.workspace.runs import ConnectRun, add_checkout_argument, finish, problems_in
from skilld.workspace.scopes import IDENTITY_FILE
from skilld.workspace.syncing import MOUNTS_COMMAND, has_ref, trunk_of

_LOCAL_SETTINGS = (IDENTITY_FILE, ".env*", "*/.env*", ".claude/*.md", ".claude/settings.local.json")


def _run_listing(arguments: argparse.Namespace) -> int:
    survey = survey_any_config(arguments)
    if arguments.json:
        output.json({"workspaces": connections_json(survey)})
    elif rows := connection_rows(survey):
        output.columns([("CHECKOUT", "AGENT", "STATE", ""), *rows])
    else:
        output.line(f"No checkout is connected. In one, run:  {Connect('AGENT')}")
    return 0


LISTING_COMMAND = Subcommand(
    description="List the connected checkouts and their agents.",
    example="skilld workspace list",
    configure=lambda _: None,
    run=_run_listing,
)


def _ensure_worktree(main: str, branch: str) -> tuple[str, bool]:
    """Make a worktree for the branch if it has none. Return its path, and whether it is new."""
    if branch.startswith("-") or git_output(main, "check-ref-format", "--branch", branch) != branch:
        message = f"{branch} is not a valid name for a branch."
        raise InputError("bad-branch", branch, message, "Try one like fix/login.")
    ref = f"refs/heads/{branch}"
    checked_out_in = git_output(main, "branch", "--list", "--format=%(worktreepath)", branch)
    path = real_path(checked_out_in) if checked_out_in else f"{main}--{branch.replace('/', '-')}"
    if path == main:
        message = f"{branch} is checked out in {tilde(main)} itself."
        raise SkilldError("in-the-way", main, message, "Name another branch.")
    known = path in map(real_path, worktrees(main))
    if os.path.lexists(path):
        if not known or git_output(path, "symbolic-ref", "--quiet", "HEAD") not in (None, ref):
            message = f"{tilde(path)} exists, and is not a worktree of {tilde(main)} on {branch}."
            raise SkilldError("in-the-way", path, message, "Move it away, or choose another branch name.")
        return path, False
    if known:  # its folder was deleted by hand
        try_git(main, "worktree", "remove", path)
    if has_ref(main, ref):
        git(main, "worktree", "add", "--quiet", path, branch)
    elif has_ref(main, remote := f"refs/remotes/origin/{branch}"):
        git(main, "worktree", "add", "--quiet", "--track", "-b", branch, path, remote)
    else:
        git(main, "worktree", "add", "--quiet", "--no-track", "-b", branch, path, _start_point(main))
    return path, True


def _start_point(main: str) -> str:
    """Return the ref that a new branch starts from.

    The local trunk is preferred, because the main checkout's context was made from it.
    """
    trunk = trunk_of(main) or "HEAD"
    local = trunk.replace("refs/remotes/origin/", "refs/heads/")
    return local if has_ref(main, local) else trunk


def _local_settings_links(main: str, top: str) -> Iterator[Rewrite]:
    """Yield a link for each untracked settings file of the main checkout that the worktree lacks.

    Generated files are not among them, because a pass links those.
    """
    for name in (name for pattern in _LOCAL_SETTINGS for name in sorted(glob.glob(pattern, root_dir=main))):
        source, path = f"{main}/{name}", f"{top}/{name}"
        folder = os.path.dirname(path)
        has_folder = os.path.isdir(folder) or name.startswith(".claude/")
        wanted = has_folder and name not in AGENT_FILES[CLAUDE].files and os.path.isfile(source)
        old = read_link(path)
        free = not os.path.lexists(path) or (old != source and is_inherited(top, main, name, old))
        if wanted and free and real_path(folder) == folder and not is_tracked(source):
            yield Rewrite(path, old, source, top)


def _wire_worktree(store: Store, main: str, top: str) -> tuple[list[Rewrite], list[ConnectRun]]:
    """Wire a worktree to the main checkout's agents. Return the links to its files, and the runs."""
    with store.lock():
        links, runs = list(_local_settings_links(main, top)), []
        for agent in (CLAUDE, CODEX):  # OpenClaw's workspace serves one checkout only
            if not connections.has_marker(store, main, agent):
                continue
            known = connections.find_connection(store, top, agent)  # it keeps its mode
            connection = known._replace(main=main) if known else connections.inherited_connection(top, agent)
            runs.append(ConnectRun(store, connection))
            marker, files = marker_path(connection), AGENT_FILES[agent]
            # A pass never creates a marker, not even as a link.
            if (
                files.has_generated_marker
                and connection.mode is Mode.INHERITED
                and not os.path.lexists(marker)
            ):
                links.append(Rewrite(marker, None, f"{main}/{files.marker}", top))
        connections.save_connections(store, [run.connection for run in runs])
        for link in links:
            connections.apply_rewrite(link)
    for run in runs:
        run.run_pass()
    return links, runs


def _configure_worktree(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("branch", metavar="BRANCH", help="its branch; a new one starts from the trunk")
    add_checkout_argument(parser)


def _run_worktree(arguments: argparse.Namespace) -> int:
    store = open_store(arguments)
    main = main_of(connections.require_team_checkout(connections.find_top(store, arguments.folder)))
    load_inputs(store)  # raises for a bad config, before anything is made
    # No lock is held yet, because git runs the hooks, and their relink takes the locks too.
    path, is_new = _ensure_worktree(main, arguments.branch)
    with connections.repository_lock(store, main):
        links, runs = _wire_worktree(store, main, path)
    if not arguments.json:
        # Only the path goes to standard output, so that `cd "$(...)"` works.
        with redirect_stdout(sys.stderr):
            print_changes((), links)
            for run in runs:
                run.show()
        output.line(path)
    files, agents = rewrites_json(links), [run.to_json() for run in runs]
    return finish(arguments, problems_in(runs), path=path, created=is_new, files=files, agents=agents)


WORKTREE_COMMAND = Subcommand(
    description="""Make a sibling worktree that inherits the checkout's context, skills and local settings.
It prints only the path. Running it again repairs the worktree.""",
    example="skilld workspace worktree fix/login",
    configure=_configure_worktree,
    run=_run_worktree,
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


WORKSPACE_COMMAND = Subcommand(
    description="Look after the team checkouts that `skilld connect` has wired.",
    example="skilld workspace health",
    configure=_configure_workspace,
    run=lambda arguments: _ACTIONS[arguments.action].run(arguments),
)
