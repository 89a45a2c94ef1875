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
from skilld.base.paths import real_path
from skilld.base.problems import Problem, SkilldError
from skilld.config.machine import OPENCLAW, Connection
from skilld.links.contribution import Content
from skilld.workspace.checkout import MAX_BYTES, Checkout
from skilld.workspace.openclaw_jobs import Job, jobs_of
from skilld.workspace.scopes import Scope
from skilld.workspace.wiring import Wiring

# The kinds of id. An id starts with its kind. Those of a job and of an indexed folder say whose that is.
SETTING, JOBS, SCRIPT, INDEXED = "setting", "jobs", "script", "indexed"
EXTRA_PATHS = "memory.search.extraPaths"
# OpenClaw's patterns cannot exclude, so there is one for each depth, which skips `_raw` and `_meta`.
PATTERNS = ("*.md", "[!_]*/*.md", "[!_]*/[!_]*/*.md", "[!_]*/[!_]*/[!_]*/*.md")
_LEAST_BUDGET = 60_000
_BUDGET_STEP = 10_000  # so that not every edit asks for a relink


class Need(NamedTuple):
    """One requirement on one of OpenClaw's settings.

    A text is the exact value, a number is the minimum, and a tuple holds one item that a list must have.

    Keep the names of this class and its fields: the stored step ids are hashes of them. See `step_id`.
    """

    key: str
    value: str | int | tuple[str | dict[str, str]]


class Script(NamedTuple):
    """A scope's `connect-agent` script."""

    path: str
    scope: Scope
    id: str


class SetupSteps(NamedTuple):
    """The setup steps of one connection, whether they are due or not."""

    needs: tuple[Need, ...] = ()
    indexed: tuple[str, ...] = ()  # the real knowledge folders that are among those needs
    jobs: tuple[Job, ...] | None = None  # None: they are left alone
    scripts: tuple[Script, ...] = ()
    problems: tuple[Problem, ...] = ()

    def no_longer_indexed(self, connection: Connection) -> set[str]:
        """Return the folders that OpenClaw indexes for this connection, and should not."""
        return steps_done(connection, INDEXED).difference(self.indexed)

    def settings_are_due(self, connection: Connection) -> bool:
        unmet = any(step_id(SETTING, need) not in connection.done for need in self.needs)
        return unmet or bool(self.no_longer_indexed(connection))

    def jobs_are_due(self, connection: Connection) -> bool:
        return self.jobs is not None and step_id(JOBS, self.jobs) not in connection.done

    def due(self, connection: Connection) -> Iterator[str]:
        """Yield a phrase for each step that the connection has not finished with its present inputs."""
        if self.settings_are_due(connection):
            yield "change OpenClaw's settings"
        if self.jobs_are_due(connection):
            yield "sync OpenClaw's jobs"
        for script in self.scripts:
            if script.id not in connection.done:
                yield f"run {script.path.removeprefix(f'{connection.top}/')}"


def step_id(kind: str, subject: object) -> str:
    """Return the id of a step, which changes whenever `subject` does."""
    # These ids are stored in workspaces.json. `ascii()` spells out the class name and the field names of
    # a `Need` or a `Job`, so they are part of that format: renaming one makes every relink due again.
    return f"{kind}:{hashlib.sha256(ascii(subject).encode()).hexdigest()[:12]}"


def steps_done(connection: Connection, kind: str) -> set[str]:
    """Return the connection's stored ids of one kind, each without that prefix."""
    return {each.removeprefix(f"{kind}:") for each in connection.done if each.startswith(f"{kind}:")}


def setup_steps_of(
    checkout: Checkout, connection: Connection, wiring: Wiring, context: Content
) -> SetupSteps:
    """Return the connection's steps. `context` is what the file that the agent loads will hold."""
    # The script of the global scope is the checkout's own connector, which skilld replaces.
    _global_scope, *deeper_scopes = wiring.chain
    scripts = tuple(_scripts(checkout, connection.agent, deeper_scopes))
    if connection.agent != OPENCLAW:
        return SetupSteps(scripts=scripts)
    knowledge = f"{checkout.top}/knowledge"
    folders = [knowledge] if checkout.contains(knowledge) else []
    # A mount's domains are listed one by one, because it may skip some of them.
    folders += (f"{mount.folder}/knowledge/{name}" for mount in wiring.mounts for name in mount.domains or ())
    indexed = tuple(map(real_path, folders))
    setup = SetupSteps(_needs(wiring, indexed, len(context or "")), indexed, scripts=scripts)
    if is_linked_worktree(checkout.top):
        return setup
    try:
        jobs = jobs_of(checkout, wiring.chain)
    except SkilldError as failure:
        return setup._replace(problems=(failure.problem,))
    return setup._replace(jobs=jobs if jobs or steps_done(connection, JOBS) else None)


def _needs(wiring: Wiring, indexed: tuple[str, ...], size: int) -> tuple[Need, ...]:
    """Return what the wiring needs of OpenClaw. `size` is the size of USER.md, which must fit its budget."""
    budget = max(_LEAST_BUDGET, (size // _BUDGET_STEP + 1) * _BUDGET_STEP)
    parents = sorted({os.path.dirname(source.real) for source in wiring.links})
    return (
        *(Need("skills.load.allowSymlinkTargets", (parent,)) for parent in parents),
        Need("tools.deny", ("skill_workshop",)),
        Need("skills.workshop.autonomous.mode", "off"),
        Need("agents.defaults.bootstrapMaxChars", budget),
        Need("agents.defaults.bootstrapTotalMaxChars", budget + _LEAST_BUDGET),
        *(
            Need(EXTRA_PATHS, ({"path": path, "pattern": pattern},))
            for path in indexed
            for pattern in PATTERNS
        ),
    )


def _scripts(checkout: Checkout, agent: str, scopes: list[Scope]) -> Iterator[Script]:
    for scope in scopes:
        for name in ("connect-agent.sh", f"connect-agent.{agent}.sh"):
            path = f"{scope.folder}/scripts/{name}"
            if checkout.contains(path) and os.path.isfile(path) and os.access(path, os.R_OK | os.X_OK):
                yield Script(path, scope, step_id(SCRIPT, (path, read_file(path, MAX_BYTES))))
