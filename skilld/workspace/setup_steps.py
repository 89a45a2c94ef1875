"""The steps that only a command takes. Each has an id made of its inputs, to tell when it is due."""

import hashlib
import os
from collections.abc import Iterator
from typing import NamedTuple

from skilld.config.connections import OPENCLAW, Connection, Connections
from skilld.git.folders import is_linked_worktree
from skilld.problems import Problem, SkilldError
from skilld.reconcile.contribution import Content
from skilld.system.files import read_file
from skilld.workspace.checkout import MOST_BYTES, Checkout
from skilld.workspace.openclaw.jobs import KEY_PREFIX, Job, jobs_of
from skilld.workspace.openclaw.needs import Need, needs_of
from skilld.workspace.scopes import Scope
from skilld.workspace.wiring import Wiring

SETTING, JOBS, SCRIPT = "setting", "jobs", "script"


class Script(NamedTuple):
    path: str
    scope: Scope
    id: str


class SetupSteps(NamedTuple):
    needs: tuple[Need, ...] = ()
    jobs: tuple[Job, ...] | None = None  # None: they are left alone
    scripts: tuple[Script, ...] = ()
    problems: tuple[Problem, ...] = ()

    def due(self, connection: Connection) -> Iterator[str]:
        if not {chore_id(SETTING, need) for need in self.needs}.issubset(connection.done):
            yield "change OpenClaw's settings"
        if self.jobs is not None and chore_id(JOBS, self.jobs) not in connection.done:
            yield "sync OpenClaw's jobs"
        for script in self.scripts:
            if script.id not in connection.done:
                yield f"run {script.path.removeprefix(f'{connection.top}/')}"


def chore_id(kind: str, subject: object) -> str:
    return f"{kind}:{hashlib.sha256(ascii(subject).encode()).hexdigest()[:12]}"


def has_jobs(connection: Connection) -> bool:
    return any(chore.startswith(f"{JOBS}:") for chore in connection.done)


def job_mark(key: str) -> str:
    return f"{JOBS}:{key}"


def foreign_jobs(connection: Connection, connections: Connections) -> dict[str, str]:
    """One gateway may serve several workspaces."""
    marks = (
        (chore, other.top) for other in connections if other.key != connection.key for chore in other.done
    )
    return {
        chore.removeprefix(job_mark("")): top
        for chore, top in marks
        if chore.startswith(job_mark(KEY_PREFIX)) and chore not in connection.done
    }


def chores_of(checkout: Checkout, connection: Connection, wiring: Wiring, context: Content) -> SetupSteps:
    """`context` is the file that the agent loads, as it will be."""
    scripts = tuple(_scripts(checkout, connection.agent, wiring.chain[1:]))
    if connection.agent != OPENCLAW:
        return SetupSteps(scripts=scripts)
    chores = SetupSteps(needs_of(checkout, wiring, len(context or "")), scripts=scripts)
    if is_linked_worktree(checkout.top):
        return chores
    try:
        jobs = jobs_of(checkout, wiring.chain)
    except SkilldError as failure:
        return chores._replace(problems=(failure.problem,))
    return chores._replace(jobs=jobs if jobs or has_jobs(connection) else None)


def _scripts(checkout: Checkout, agent: str, scopes: tuple[Scope, ...]) -> Iterator[Script]:
    for scope in scopes:
        for path in (f"{scope.folder}/scripts/connect-agent{part}.sh" for part in ("", f".{agent}")):
            if checkout.holds(path) and os.path.isfile(path) and os.access(path, os.R_OK | os.X_OK):
                yield Script(path, scope, chore_id(SCRIPT, (path, read_file(path, MOST_BYTES))))
