"""Lists the steps that a connect or relink takes and a pass never does: OpenClaw's set-up, and scripts.

Each step has an id that is made from its inputs. The ids of finished steps are stored with the connection,
so a step is due when its id is not among them.
"""

import hashlib
import os
from collections.abc import Iterator
from typing import NamedTuple

from skilld.base.files import read_file
from skilld.base.git.folders import is_linked_worktree
from skilld.base.problems import Problem, SkilldError
from skilld.config.machine import OPENCLAW, Connection, Connections
from skilld.links.contribution import Content
from skilld.workspace.checkout import MAX_BYTES, Checkout
from skilld.workspace.openclaw import Need, needs_of
from skilld.workspace.openclaw_jobs import KEY_PREFIX, Job, jobs_of
from skilld.workspace.scopes import Scope
from skilld.workspace.wiring import Wiring

# The kinds of step. An id starts with its kind.
SETTING, JOBS, SCRIPT = "setting", "jobs", "script"
# Recorded when the gateway may hold jobs of this connection, but they have not been fully synced.
JOBS_UNFINISHED = f"{JOBS}:unfinished"


class Script(NamedTuple):
    """A scope's `connect-agent` script."""

    path: str
    scope: Scope
    id: str


class SetupSteps(NamedTuple):
    """The setup steps of one connection, whether they are due or not."""

    needs: tuple[Need, ...] = ()
    jobs: tuple[Job, ...] | None = None  # None: they are left alone
    scripts: tuple[Script, ...] = ()
    problems: tuple[Problem, ...] = ()

    def due(self, connection: Connection) -> Iterator[str]:
        """Yield a phrase for each step that the connection has not finished with its present inputs."""
        if not {step_id(SETTING, need) for need in self.needs}.issubset(connection.done):
            yield "change OpenClaw's settings"
        if self.jobs is not None and step_id(JOBS, self.jobs) not in connection.done:
            yield "sync OpenClaw's jobs"
        for script in self.scripts:
            if script.id not in connection.done:
                yield f"run {script.path.removeprefix(f'{connection.top}/')}"


def step_id(kind: str, subject: object) -> str:
    """Return the id of a step, which changes whenever `subject` does."""
    # These ids are stored in workspaces.json. `ascii()` spells out the class name and the field names of
    # a `Need` or a `Job`, so they are part of that format: renaming one makes every relink due again.
    return f"{kind}:{hashlib.sha256(ascii(subject).encode()).hexdigest()[:12]}"


def has_jobs(connection: Connection) -> bool:
    """Tell whether OpenClaw's gateway may hold jobs of this connection."""
    return any(done_id.startswith(f"{JOBS}:") for done_id in connection.done)


def job_id(key: str) -> str:
    """Return the id which records that a connection owns the job with this key."""
    return f"{JOBS}:{key}"


def foreign_jobs(connection: Connection, connections: Connections) -> dict[str, str]:
    """Return the keys of the jobs that other connections own, each with its checkout.

    They must be left alone, because one gateway may serve several workspaces.
    """
    owners = {}
    for other in connections:
        if other.key == connection.key:
            continue
        for done_id in other.done:
            if done_id.startswith(job_id(KEY_PREFIX)) and done_id not in connection.done:
                owners[done_id.removeprefix(f"{JOBS}:")] = other.top
    return owners


def setup_steps_of(
    checkout: Checkout, connection: Connection, wiring: Wiring, context: Content
) -> SetupSteps:
    """Return the connection's steps. `context` is what the file that the agent loads will hold."""
    # The script of the global scope is the checkout's own connector, which skilld replaces.
    _global_scope, *deeper_scopes = wiring.chain
    scripts = tuple(_scripts(checkout, connection.agent, deeper_scopes))
    if connection.agent != OPENCLAW:
        return SetupSteps(scripts=scripts)
    setup = SetupSteps(needs_of(checkout, wiring, len(context or "")), scripts=scripts)
    if is_linked_worktree(checkout.top):
        return setup
    try:
        jobs = jobs_of(checkout, wiring.chain)
    except SkilldError as failure:
        return setup._replace(problems=(failure.problem,))
    return setup._replace(jobs=jobs if jobs or has_jobs(connection) else None)


def _scripts(checkout: Checkout, agent: str, scopes: list[Scope]) -> Iterator[Script]:
    for scope in scopes:
        for name in ("connect-agent.sh", f"connect-agent.{agent}.sh"):
            path = f"{scope.folder}/scripts/{name}"
            if checkout.contains(path) and os.path.isfile(path) and os.access(path, os.R_OK | os.X_OK):
                yield Script(path, scope, step_id(SCRIPT, (path, read_file(path, MAX_BYTES))))
