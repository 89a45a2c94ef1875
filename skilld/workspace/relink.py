"""Brings one agent's connection to a team's checkout up to date, for `connect` and `connect --relink`.

It runs a pass, fetches external skills, installs git hooks, sets up OpenClaw and runs the scopes' scripts.
"""

import os
import tempfile

from skilld.agents import registry
from skilld.base import processes
from skilld.base.git.commands import environment_without_repository
from skilld.base.git.folders import other_home_refusal
from skilld.base.paths import default_config, tilde
from skilld.base.problems import reason, warning
from skilld.base.text import join_words
from skilld.config.machine import CLAUDE, CODEX, OPENCLAW, Mode
from skilld.journal.steps import Step
from skilld.links.rewrite import with_hash
from skilld.links.store import Store
from skilld.skills.tree import digest_at
from skilld.workspace import fetching, hooks, openclaw_gateway
from skilld.workspace.agent_files import marker_path
from skilld.workspace.connections import ConnectRun, apply_with_trash, save_connections
from skilld.workspace.externals import ExternalChange
from skilld.workspace.health import context_size_problems
from skilld.workspace.openclaw import EXTRA_PATHS, tracked_memory
from skilld.workspace.setup_steps import JOBS, JOBS_UNFINISHED, SETTING, Script, foreign_jobs, job_id, step_id
from skilld.workspace.status import ConnectionState

# This variable is set for a scope's script. If the script runs git, the hooks see it and do not relink.
IN_SCRIPT = "SKILLD_CONNECTING"
_SCRIPT_TIMEOUT = 300


def relink(run: ConnectRun, user_store: Store, only_due: bool) -> None:
    """Take every step that applies to the run's connection.

    `user_store` has the user's trash, also for a sandbox. With `only_due`, OpenClaw's slow CLI is run only
    if an input has changed.
    """
    run.run_pass()
    if run.connection.mode is Mode.INHERITED:
        return
    status = run.status
    external_changes = status.wiring.external_changes if status.wiring else ()
    if status.file_plan.connector_files or external_changes:
        with tempfile.TemporaryDirectory(prefix="skilld-") as scratch:
            replace_connector_files(run, user_store, scratch)
            for change in external_changes:
                apply_external_change(run, user_store, change, scratch)
        run.run_pass()
    if not only_due:
        run.warn(*context_size_problems(run.connection))
    if run.connection.mode is Mode.SANDBOX:
        return
    _install_hooks(run)
    if run.status.state is ConnectionState.CONNECTED:
        _take_setup_steps(run, only_due)


def _install_hooks(run: ConnectRun) -> None:
    if refusal := other_home_refusal(run.connection.top, run.survey.inputs.other_homes):
        run.warn(refusal.problem)
        return
    config = run.survey.inputs.places.config
    flags = [] if config == default_config() else ["--config", config]
    command = processes.storable_command("connect", "--relink", "--hook", *flags)
    with run.store.lock():
        run.warn(*hooks.install(run.connection.top, command))


def _take_setup_steps(run: ConnectRun, only_due: bool) -> None:
    """Set up OpenClaw, run the scopes' scripts, and store the ids of the steps that succeeded."""
    connection = run.connection
    done = _set_up_openclaw(run, only_due) if connection.agent == OPENCLAW else []
    for script in run.status.setup.scripts:
        if _run_script(run, script):
            done.append(script.id)
    with run.store.lock():
        if any(each.key == connection.key and each.mode is Mode.OWN for each in run.store.connected()):
            save_connections(run.store, [connection._replace(done=tuple(sorted(done)))])


def replace_connector_files(run: ConnectRun, user_store: Store, scratch: str) -> None:
    """Remove the files that exobrain's connector script wrote, so that a pass can write skilld's own.

    They go to the trash, as somebody may have edited them.
    """
    paths = run.status.file_plan.connector_files
    # A connected agent must not lose its marker, so an empty generated file takes that one's place.
    marker = marker_path(run.connection) if run.connection.mode is not Mode.LEAVING else None
    empty_marker = f"{scratch}/marker"
    with open(empty_marker, "wb") as file:
        file.write(with_hash(b""))
    with run.failure_as_warning():
        steps = [Step(path, digest_at(path), empty_marker if path == marker else None) for path in paths]
        apply_with_trash(user_store, f"take over {tilde(run.connection.top)}", steps)
        run.trashed += paths


def apply_external_change(run: ConnectRun, user_store: Store, change: ExternalChange, scratch: str) -> None:
    """Fetch, move or remove one external skill. A failure becomes a warning of the run."""
    with run.failure_as_warning():
        fetching.refuse_loss(change)
        fetched = fetching.download(change.git_upstream, scratch) if change.git_upstream else None
        with run.store.lock():
            steps = fetching.start_change(change, run.connection.anchor, fetched)
        apply_with_trash(user_store, str(change), steps)
        if change.destination:
            what = (
                f"Fetched {change.git_upstream.ref} to"
                if change.git_upstream
                else "Moved an external skill to"
            )
            run.notes.append(f"{what} {tilde(change.destination)}.")
        if change.copy and steps:
            run.trashed.append(change.copy.path)


def _set_up_openclaw(run: ConnectRun, only_due: bool) -> list[str]:
    """Sync OpenClaw's jobs and settings, and return the ids of the steps that are done."""
    setup, before = run.status.setup, run.status.connection.done
    run.warn(*tracked_memory(run.connection.anchor))
    # The jobs come first, because a change of settings makes the gateway restart.
    synced = [each for each in before if each.startswith(f"{JOBS}:")]
    if setup.jobs is not None and not (only_due and step_id(JOBS, setup.jobs) in synced):
        synced = _sync_jobs(run, synced)
    return _apply_settings(run, only_due) + synced


def _apply_settings(run: ConnectRun, only_due: bool) -> list[str]:
    """Give OpenClaw the settings that the checkout needs. Return the step ids of those that are set."""
    needs = run.status.setup.needs
    ids = {step_id(SETTING, need) for need in needs}
    done = [each for each in run.status.connection.done if each in ids]
    if only_due and len(done) >= len(ids):
        return done
    with run.failure_as_warning():
        changed = openclaw_gateway.apply_needs(needs)
        done = list(ids)
        if changed:
            run.notes.append(f"Set {join_words(changed)} in OpenClaw.")
        indexes_knowledge = any(need.key == EXTRA_PATHS for need in needs)
        if indexes_knowledge and (EXTRA_PATHS in changed or not only_due):
            run.notes.append(
                "Indexing the knowledge folders sends those files to OpenClaw's embedding provider."
            )
    return done


def _sync_jobs(run: ConnectRun, before: list[str]) -> list[str]:
    """Sync the jobs, and return the step ids to store for them: `before` if the gateway cannot be asked."""
    jobs = run.status.setup.jobs or ()
    with run.failure_as_warning():
        foreign = foreign_jobs(run.status.connection, run.store.connected())
        changed, failures = openclaw_gateway.sync(jobs, foreign)
        run.notes += (f"OpenClaw's jobs: {each}." for each in changed)
        run.warn(*failures)
        foreign_keys = {failure.subject for failure in failures if failure.code == "conflict"}
        done = [job_id(job.key) for job in jobs if job.key not in foreign_keys]
        if failures:
            done.append(JOBS_UNFINISHED)
        elif jobs:
            done.append(step_id(JOBS, jobs))
        return done
    return before


def _run_script(run: ConnectRun, script: Script) -> bool:
    """Run a scope's script, and tell whether it succeeded."""
    connection = run.connection
    # exobrain's connector passes the same folders, so a script that was written for it works unchanged.
    target = {
        CLAUDE: f"{connection.top}/.claude",
        CODEX: registry()[CODEX].folders(run.survey.inputs.environment).home,
        OPENCLAW: connection.anchor,
    }[connection.agent]
    argv = [script.path, connection.agent, target, script.scope.folder]
    environment = {**environment_without_repository(), IN_SCRIPT: "1"}
    try:
        result = processes.run(argv, timeout=_SCRIPT_TIMEOUT, env=environment, cwd=connection.top)
        fault = "" if result.code == 0 else result.failure_text
    except OSError as failure:
        fault = reason(failure)
    if fault:
        message = f"{tilde(script.path)} failed: {fault}."
        run.warn(warning("script-failed", script.path, message, "Fix it, and relink."))
    else:
        run.notes.append(f"Ran {os.path.relpath(script.path, connection.top)}.")
    return not fault
