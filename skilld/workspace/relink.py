"""Takes the steps of `connect` and `connect --relink` that a pass never takes.

It fetches external skills, installs git hooks, sets up OpenClaw and runs the scopes' scripts.
"""

import functools
import json
import os
import tempfile
from collections.abc import Sequence

from skilld.agents import registry
from skilld.base import processes, trees
from skilld.base.addresses import without_credentials
from skilld.base.codec import encode
from skilld.base.files import make_below, write_file
from skilld.base.git.commands import environment_without_repository, is_tracked
from skilld.base.git.folders import git_dirs, other_home_refusal
from skilld.base.own_folders import default_config
from skilld.base.paths import tilde
from skilld.base.problems import SkilldError
from skilld.base.statefile import VERSION
from skilld.config.machine import CLAUDE, CODEX, OPENCLAW, Mode
from skilld.journal.steps import Provenance, Step, replacing
from skilld.library.fetching.extracting import write_skill
from skilld.library.fetching.git_tree import Remote
from skilld.library.fetching.tree import NodeKind, join
from skilld.links.rewrite import with_hash
from skilld.links.store import Store
from skilld.operations.committing import commit
from skilld.operations.operation import Operation
from skilld.skills import FETCHED_MARK, SKILL_FILE
from skilld.skills.tree import digest_at
from skilld.workspace import hooks
from skilld.workspace.agent_files import marker_path
from skilld.workspace.connections import load_record, save_connections, save_record
from skilld.workspace.externals import RECEIPT, ExternalChange, Receipt, upstream_id
from skilld.workspace.health import context_size_problems
from skilld.workspace.openclaw import set_up_openclaw, tracked_memory
from skilld.workspace.runs import ConnectRun
from skilld.workspace.setup_steps import Script
from skilld.workspace.skills import GitUpstream
from skilld.workspace.syncing import distance

# This variable is set for a scope's script. If the script runs git, the hooks see it and do not relink.
IN_SCRIPT = "SKILLD_CONNECTING"
_TIMEOUT = 300  # of a fetch or a script


def relink(run: ConnectRun, user_store: Store, from_hook: bool) -> None:
    """Take every step that applies to the run's connection. `user_store` differs from a sandbox's own."""
    run.run_pass()
    top, mode = run.connection.top, run.connection.mode
    if mode is Mode.INHERITED:
        return
    replace_files(run, user_store)
    if not from_hook:
        run.warn(*context_size_problems(run.connection))
    if mode is Mode.SANDBOX:
        return
    if refusal := other_home_refusal(top, run.survey.inputs.other_homes):
        run.warn(refusal.problem)
    elif git_dirs(top):
        _write_to_git_folder(run)
    # Checking out somebody's branch, to review it, must not run its scripts or give OpenClaw its jobs.
    if run.status.wiring and not (from_hook and distance(top).ahead != 0):
        _take_setup_steps(run, only_due=from_hook)


def _write_to_git_folder(run: ConnectRun) -> None:
    """Install the hooks, and keep a copy of the identity."""
    top, config = run.connection.top, run.survey.inputs.places.config
    flags = [] if config == default_config() else ["--config", config]
    command = processes.storable_command("connect", "--relink", "--hook", *flags)
    with run.store.lock():
        for hook in hooks.HOOKS:
            with run.failure_as_warning():
                run.warn(*hooks.install(top, hook, command))
        if run.status.wiring:
            with run.failure_as_warning():
                save_record(top, load_record(top)._replace(identity=run.status.wiring.identity))


def _take_setup_steps(run: ConnectRun, only_due: bool) -> None:
    """Set up OpenClaw, run the scopes' scripts, and store the ids of the steps that succeeded."""
    connection, done = run.connection, []
    if connection.agent == OPENCLAW:
        run.warn(*tracked_memory(connection.anchor))
        done = set_up_openclaw(run, run.status.setup, only_due)
    for script in run.status.setup.scripts:
        with run.failure_as_warning():
            _run_script(run, script)
            done.append(script.id)
    with run.store.lock():
        if any(each.key == connection.key and each.mode is Mode.OWN for each in run.store.connected()):
            save_connections(run.store, [connection._replace(done=tuple(sorted(done)))])


def _run_script(run: ConnectRun, script: Script) -> None:
    """Run a scope's script. Raise if it fails."""
    connection = run.connection
    # exobrain's connector passes the same folders, so a script that was written for it works unchanged.
    target = {
        CLAUDE: f"{connection.top}/.claude",
        CODEX: registry()[CODEX].folders(run.survey.inputs.environment).home,
        OPENCLAW: connection.anchor,
    }[connection.agent]
    argv = [script.path, connection.agent, target, script.scope.folder]
    environment = {**environment_without_repository(), IN_SCRIPT: "1"}
    result = processes.try_run(argv, timeout=_TIMEOUT, env=environment, cwd=connection.top)
    if result.code != 0:
        message = f"{tilde(script.path)} failed: {result.failure_text}."
        raise SkilldError("script-failed", script.path, message, "Fix it, and relink.")
    run.notes.append(f"Ran {os.path.relpath(script.path, connection.top)}.")


def replace_files(run: ConnectRun, user_store: Store) -> None:
    """Fetch, move or remove the external skills, and remove the files of exobrain's connector script.

    Each is an operation, so what it replaces goes to the trash. A failure becomes a warning of the run.
    """
    connector_files, external_changes = run.status.file_plan.connector_files, run.status.external_changes
    if not (connector_files or external_changes):
        return
    with tempfile.TemporaryDirectory(prefix="skilld-") as scratch:
        if connector_files:
            with run.failure_as_warning():
                steps = _steps_of_takeover(run, connector_files, scratch)
                _commit(run, user_store, f"take over {tilde(run.connection.top)}", steps)
        for change in external_changes:
            with run.failure_as_warning():
                _commit(run, user_store, str(change), _steps_of(change, run.connection.anchor, scratch))
                if change.destination:
                    upstream = change.git_upstream
                    what = f"Fetched {upstream.ref}" if upstream else "Moved an external skill"
                    run.notes.append(f"{what} to {tilde(change.destination)}.")
    run.run_pass()


def _commit(run: ConnectRun, user_store: Store, command: str, steps: Sequence[Step]) -> None:
    """Commit the steps. A sandbox needs the user's own trash only if they replace something."""
    operation = Operation(command, tuple(steps))
    replaced = [step.place for step in steps if step.expected]
    commit(user_store if replaced else run.store, operation, then_pass=False)
    run.trashed += replaced


def _steps_of_takeover(run: ConnectRun, paths: Sequence[str], scratch: str) -> list[Step]:
    """A connected agent must not lose its marker, so an empty generated file takes that one's place."""
    marker = marker_path(run.connection) if run.connection.mode is not Mode.LEAVING else None
    write_file(f"{scratch}/marker", with_hash(b""), mode=0o644, durable=False)
    return [replacing(path, f"{scratch}/marker" if path == marker else None) for path in paths]


def _steps_of(change: ExternalChange, anchor: str, scratch: str) -> list[Step]:
    """Return the steps that make the change, and fetch what they need."""
    copy, destination, git_upstream = change
    steps = {copy.path: replacing(copy.path, None)} if copy else {}  # first, so that a later edit stops it
    _refuse_loss(change)
    content = _download(git_upstream, scratch) if git_upstream else copy and copy.path
    if destination:
        make_below(anchor, os.path.dirname(destination))
        step = steps.get(destination, Step(destination, None, None))
        steps[destination] = step._replace(new=content, provenance=Provenance.OTHER)
    return list(steps.values())


def _refuse_loss(change: ExternalChange) -> None:
    """Raise if the change would replace or remove something that is edited, tracked or not skilld's."""
    copy, destination, git_upstream = change
    if destination and os.path.lexists(destination) and not (copy and copy.path == destination):
        message = f"{tilde(destination)} is somebody else's, so the external skill is not put there."
        raise SkilldError("conflict", destination, message, "Move it away, and relink.")
    if copy and is_tracked(copy.path):
        raise SkilldError(
            "conflict", copy.path, f"git tracks {tilde(copy.path)}, so it stays.", "Untrack it."
        )
    is_only_moved = destination and not git_upstream
    if copy and copy.digest and not is_only_moved and copy.digest != _digest(copy.path):
        message = f"{tilde(copy.path)} has been edited since it was fetched, so it stays as it is."
        raise SkilldError(
            "conflict", copy.path, message, "Keep your changes elsewhere, delete it, and relink."
        )


def _download(git_upstream: GitUpstream, scratch: str) -> str:
    """Fetch a skill into the scratch folder, add its receipt, and return the skill's folder."""
    label = f"{without_credentials(git_upstream.repo)} at {git_upstream.ref}"
    tree = _remote(git_upstream.repo, scratch).tree(git_upstream.ref)
    skill_file = tree.find(join(git_upstream.path, SKILL_FILE))
    if skill_file is None or skill_file.kind is not NodeKind.FILE:
        message = f"{label} has no {os.path.join(git_upstream.path, SKILL_FILE)}."
        raise SkilldError("fetch-failed", label, message, "Fix `source` in skills.json.")
    top = f"{tempfile.mkdtemp(dir=scratch)}/skill"
    write_skill(tree, tree.resolve(git_upstream.path).path, top, label)
    receipt = {
        "version": VERSION,
        **encode(Receipt(upstream_id(git_upstream), tree.commit, _digest(top))),
    }
    for name, line in ((RECEIPT, json.dumps(receipt)), (FETCHED_MARK, git_upstream.ref)):
        trees.erase(f"{top}/{name}")  # the repository could have a symlink with this name
        write_file(f"{top}/{name}", f"{line}\n".encode(), mode=0o644, durable=False)
    return top


@functools.lru_cache(maxsize=32)
def _remote(url: str, scratch: str) -> Remote:
    """Return the one remote that the skills of a repository share, as long as this scratch folder is used."""
    return Remote(tempfile.mkdtemp(dir=scratch), url, _TIMEOUT)


def _digest(folder: str) -> str:
    return digest_at(folder, without=(FETCHED_MARK, RECEIPT))
