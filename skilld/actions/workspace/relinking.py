"""Takes a connection through every step: a pass, the external skills, the hooks, OpenClaw and the scripts."""

import os
import tempfile

from skilld.actions.workspace.checkouts import record, to_trash
from skilld.actions.workspace.health import too_long
from skilld.actions.workspace.run import ConnectRun
from skilld.agents import registry
from skilld.config.connections import CLAUDE, CODEX, OPENCLAW, Mode
from skilld.engine.store import Store
from skilld.git.commands import unpinned_environment
from skilld.library import trees
from skilld.library.transaction import Step
from skilld.problems import reason, warning
from skilld.reconcile.generated import sealed
from skilld.system import processes
from skilld.system.paths import default_config, tilde
from skilld.text import join_words
from skilld.workspace import fetching, hooks
from skilld.workspace.agent_files import marker_of
from skilld.workspace.contribute import ConnectionState
from skilld.workspace.externals import ExternalChange
from skilld.workspace.openclaw import gateway, settings
from skilld.workspace.openclaw.home import tracked_memory
from skilld.workspace.openclaw.needs import EXTRA_PATHS
from skilld.workspace.setup_steps import JOBS, SETTING, Script, chore_id, foreign_jobs, job_mark

# Set for scope scripts, as one that runs git would set off the hooks again.
IN_SCRIPT = "SKILLD_CONNECTING"
_SCRIPT_PATIENCE = 300


def relink(run: ConnectRun, keeper: Store, only_due: bool) -> None:
    """`keeper` has the user's trash. `only_due` runs OpenClaw's slow CLI only if an input has changed."""
    run.make_pass()
    if run.connection.mode is Mode.INHERITED:
        return
    standing = run.standing
    errands = standing.wiring.errands if standing.wiring else ()
    if standing.placement.connectors or errands:
        with tempfile.TemporaryDirectory(prefix="skilld-") as scratch:
            take_over(run, keeper, scratch)
            for errand in errands:
                run_errand(run, keeper, errand, scratch)
        run.make_pass()
    if not only_due:
        run.warn(*too_long(run.connection))
    if run.connection.mode is Mode.SANDBOX:
        return
    config = run.survey.inputs.places.config
    flags = [] if config == default_config() else ["--config", config]
    command = processes.lasting_command("connect", "--relink", "--hook", *flags)
    with run.store.lock():
        run.warn(*hooks.install(run.connection.top, command))
    if run.standing.state is ConnectionState.CONNECTED:
        done = _openclaw(run, only_due) if run.connection.agent == OPENCLAW else []
        done += (script.id for script in run.standing.chores.scripts if _run_script(run, script))
        with run.store.lock():
            if any(
                each.key == run.connection.key and each.mode is Mode.OWN for each in run.store.connected()
            ):
                record(run.store, [run.connection._replace(done=tuple(sorted(done)))])


def take_over(run: ConnectRun, keeper: Store, scratch: str) -> None:
    """The files of the checkout's own connector go to the trash, as somebody may have edited them."""
    paths = run.standing.placement.connectors
    stays = marker_of(run.connection) if run.connection.mode is not Mode.LEAVING else None
    with open(stub := f"{scratch}/marker", "wb") as file:
        file.write(sealed(b""))
    with run.going_on():
        steps = [Step(path, trees.digest(path), stub if path == stays else None) for path in paths]
        to_trash(keeper, f"take over {tilde(run.connection.top)}", steps)
        run.trashed += paths


def run_errand(run: ConnectRun, keeper: Store, errand: ExternalChange, scratch: str) -> None:
    with run.going_on():
        fetching.refuse_loss(errand)
        fetched = fetching.download(errand.origin, scratch) if errand.origin else None
        with run.store.lock():
            steps = fetching.settle(errand, run.connection.anchor, fetched)
        to_trash(keeper, str(errand), steps)
        if errand.place:
            what = f"Fetched {errand.origin.ref} to" if errand.origin else "Moved an external skill to"
            run.notes.append(f"{what} {tilde(errand.place)}.")
        if errand.copy and steps:
            run.trashed.append(errand.copy.path)


def _openclaw(run: ConnectRun, only_due: bool) -> list[str]:
    """Returns the chores that are done."""
    chores, before = run.standing.chores, run.standing.connection.done
    run.warn(*tracked_memory(run.connection.anchor))
    # The jobs first: a change of settings makes the gateway restart.
    synced = [each for each in before if each.startswith(f"{JOBS}:")]
    if chores.jobs is not None and not (only_due and chore_id(JOBS, chores.jobs) in synced):
        synced = _sync_jobs(run, synced)
    ids = [chore_id(SETTING, need) for need in chores.needs]
    done = [each for each in before if each in ids]
    with run.going_on():
        if not only_due or len(done) < len(set(ids)):
            changed = settings.meet(chores.needs)
            done = list(set(ids))
            if changed:
                run.notes.append(f"Set {join_words(changed)} in OpenClaw.")
            if any(need.key == EXTRA_PATHS for need in chores.needs) and (
                EXTRA_PATHS in changed or not only_due
            ):
                run.notes.append(
                    "Indexing the knowledge folders sends those files to OpenClaw's embedding provider."
                )
    return done + synced


def _sync_jobs(run: ConnectRun, before: list[str]) -> list[str]:
    jobs = run.standing.chores.jobs or ()
    with run.going_on():
        foreign = foreign_jobs(run.standing.connection, run.store.connected())
        changed, failures = gateway.sync(jobs, foreign)
        run.notes += (f"OpenClaw's jobs: {each}." for each in changed)
        run.warn(*failures)
        theirs = {failure.subject for failure in failures if failure.code == "conflict"}
        marks = [job_mark(job.key) for job in jobs if job.key not in theirs]
        return (
            [*marks, job_mark("unfinished")] if failures else [*marks, chore_id(JOBS, jobs)] if jobs else []
        )
    return before


def _run_script(run: ConnectRun, script: Script) -> bool:
    connection = run.connection
    # As the layout's own connector does, so that a script written for it works unchanged.
    target = {
        CLAUDE: f"{connection.top}/.claude",
        CODEX: registry()[CODEX].folders(run.survey.inputs.environment).home,
        OPENCLAW: connection.anchor,
    }[connection.agent]
    argv = [script.path, connection.agent, target, script.scope.folder]
    environment = {**unpinned_environment(), IN_SCRIPT: "1"}
    try:
        result = processes.run(argv, timeout=_SCRIPT_PATIENCE, env=environment, cwd=connection.top)
        fault = "" if result.code == 0 else result.failure_text
    except OSError as failure:
        fault = reason(failure)
    if fault:
        message = f"{tilde(script.path)} failed: {fault}."
        run.warn(warning("script-failed", script.path, message, "Fix it, and relink."))
    else:
        run.notes.append(f"Ran {os.path.relpath(script.path, connection.top)}.")
    return not fault
