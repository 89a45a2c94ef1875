"""What the commands share: finding the checkout, the stored connections, and the record of one run."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from skilld.base import locks
from skilld.base.git.commands import is_tracked, top_of
from skilld.base.git.folders import main_of
from skilld.base.homes import LOCK_TIMEOUT
from skilld.base.paths import absolute, home, path_and_parents, real_path, tilde, within_any
from skilld.base.problems import InputError, Problem, Severity, SkilldError, in_order, system_error
from skilld.config.machine import Connection, Mode
from skilld.journal.steps import Step
from skilld.links.contribution import Rewrite
from skilld.links.inputs import load_inputs
from skilld.links.passes import locked_inputs, run_pass
from skilld.links.plan import Change, Options
from skilld.links.rewrite import content_of, rewrite
from skilld.links.store import Store
from skilld.links.survey import Survey
from skilld.operations.committing import commit
from skilld.operations.in_use import refuse_if_in_use
from skilld.operations.operation import Operation
from skilld.workspace.agent_files import AGENT_FILES
from skilld.workspace.checkout import SCOPE_FILE, is_inherited, load_record
from skilld.workspace.contribute import connection_statuses
from skilld.workspace.hooks import keep_out_of_git
from skilld.workspace.scopes import IDENTITY_FILE, encode_settings
from skilld.workspace.status import ConnectionStatus
from skilld.workspace.wiring import is_from_connector_script, is_generated


def find_top(store: Store, folder: str | None) -> str:
    """Return the real top folder of the checkout at `folder`, or else around the current folder.

    The checkout need not be in git, and a connected one need not exist any more.
    """
    start = real_path(absolute(folder or "."))
    connected = {connection.top for connection in store.connected()}
    git_top = None if start in connected else top_of(start)
    if not git_top:
        return next((path for path in path_and_parents(start) if path in connected), start)
    if folder and real_path(git_top) != start:
        message = f"{tilde(start)} lies in the git repository {tilde(git_top)}, and is not its top."
        raise InputError(
            "not-a-workspace", start, message, "A team checkout is a repository of its own. Name its top."
        )
    return real_path(git_top)


def require_team_checkout(top: str) -> str:
    """Return `top`. Raise if it has no AGENTS.md, or if it is the home."""
    if not os.path.isfile(f"{top}/{SCOPE_FILE}"):
        message = f"{tilde(top)} is not a team checkout: it has no {SCOPE_FILE} at its top."
        raise InputError("not-a-workspace", top, message, "Run this in one, or name one with -C DIR.")
    if top == real_path(home()):
        message = "The home cannot be a team checkout, as its skills would reach every project."
        raise InputError("not-a-workspace", top, message, "Clone it into a folder of its own.")
    return top


def find_team_checkout(store: Store, folder: str | None) -> str:
    """Return the top of a team checkout. One that is connected is accepted even if it is broken or gone."""
    top = find_top(store, folder)
    return top if any(each.top == top for each in store.connected()) else require_team_checkout(top)


@contextmanager
def repository_lock(store: Store, top: str) -> Iterator[None]:
    """Let only one workspace command at a time work on a repository and its worktrees.

    This is not the lock of a pass, because these commands fetch and run scripts, which can take minutes.
    """
    load_inputs(store)  # raises for a bad config, before the lock creates the state folder
    with locks.hold(store.connect_lock(main_of(top)), LOCK_TIMEOUT):
        yield


def find_connection(store: Store, top: str, agent: str) -> Connection | None:
    """Return the agent's stored connection to the checkout, unless it is being disconnected."""
    matches = (each for each in store.connected() if (each.top, each.agent) == (top, agent))
    return next((each for each in matches if each.mode is not Mode.LEAVING), None)


def has_marker(store: Store, top: str, agent: str) -> bool:
    """Tell whether the checkout has a marker which shows that the user connected this agent.

    A marker that git tracks, a folder with that name, and the files of a sandbox do not count.
    """
    name = AGENT_FILES[agent].marker
    path, known = f"{top}/{name}", find_connection(store, top, agent)
    if known and known.mode is Mode.OWN:
        return os.path.lexists(path)
    if agent in load_record(top).sandboxes:
        return False
    with suppress(OSError):
        content = content_of(path)
        connection = Connection(top=top, agent=agent, anchor=top, main=top)
        generated = is_generated(connection, name, content) or is_from_connector_script(content)
        may_be_hand_written = AGENT_FILES[agent].has_generated_marker and not generated
        return isinstance(content, bytes) and not may_be_hand_written and not is_tracked(path)
    return False


def inherited_connection(worktree: str, agent: str, main: str) -> Connection:
    """Return the connection of a worktree that follows its main checkout."""
    return Connection(top=worktree, agent=agent, anchor=worktree, main=main, mode=Mode.INHERITED)


def save_connections(store: Store, changed: Iterable[Connection], dropped: Iterable[Connection] = ()) -> None:
    """Store the changed connections, and forget the dropped ones and those of removed worktrees.

    The caller holds the lock.
    """
    connections = {each.key: each for each in store.connected() if not _is_removed_worktree(each)}
    for connection in dropped:
        connections.pop(connection.key, None)
    connections.update((connection.key, connection) for connection in changed)
    store.connections.save(tuple(sorted(connections.values())))


def _is_removed_worktree(connection: Connection) -> bool:
    gone = connection.main != connection.top and main_of(connection.top) != connection.main
    return gone and connection.anchor == connection.top and os.path.isdir(connection.main)


def problems_about(problems: Iterable[Problem], connections: Sequence[Connection]) -> list[Problem]:
    """Return the problems of a pass that are about these connections, or about skilld's own files."""
    places = {path for each in connections for path in (each.top, each.anchor, each.main)}
    return [each for each in problems if within_any(each.subject, places) or each.code == "state-unwritable"]


class ConnectRun:
    """The changes, notes and problems of one command for one connection, over all its passes.

    `survey`, `status` and `problems` are there only after the first `run_pass`.
    """

    def __init__(self, store: Store, connection: Connection) -> None:
        self.store = store
        self.connection = connection
        self.changes: list[Change] = []
        self.rewrites: list[Rewrite] = []
        self.notes: list[str] = []
        self.trashed: list[str] = []
        self.failures: list[Problem] = []
        self._pass_problems: list[Problem] = []
        self.survey: Survey  # of the last pass

    @property
    def status(self) -> ConnectionStatus:
        """The connection's status in the last pass."""
        for status in connection_statuses(self.survey):
            if status.connection.key == self.connection.key:
                return status
        message = f"Another command has disconnected {tilde(self.connection.top)} meanwhile."
        raise SkilldError("changed-meanwhile", self.connection.top, message, "Run this one again.")

    @property
    def problems(self) -> tuple[Problem, ...]:
        """The problems of the last pass that concern this connection, and the command's own warnings."""
        return self.survey.with_dismissals(in_order((*self._pass_problems, *self.failures)))

    def run_pass(self) -> None:
        """Run a whole pass, and keep the changes and problems that concern this connection."""
        with locked_inputs(self.store) as inputs:
            outcome = run_pass(inputs, self.store, Options(prune=False))
        self.survey = outcome.survey
        places = (self.connection.top, self.connection.anchor)
        self.changes += (each for each in outcome.changes if within_any(each.path, places))
        known = {each.path for each in self.rewrites}
        self.rewrites += (
            each for each in outcome.rewrites if within_any(each.path, places) and each.path not in known
        )
        self._pass_problems = problems_about(outcome.problems, [self.connection])
        if self.connection.mode is Mode.LEAVING:  # leave out the problems of the agents that stay
            others = (
                each
                for each in connection_statuses(self.survey)
                if each.connection.key != self.connection.key
            )
            theirs = {problem.key for status in others for problem in status.problems}
            self._pass_problems = [each for each in self._pass_problems if each.key not in theirs]

    @contextmanager
    def failure_as_warning(self) -> Iterator[None]:
        """Turn a failure in the block into a warning, for a step that the wiring can work without."""
        try:
            yield
        except SkilldError as failure:
            self.warn(failure.problem)
        except OSError as failure:
            self.warn(system_error(failure).problem)

    def warn(self, *problems: Problem) -> None:
        """Add the problems as warnings, even if they were errors."""
        self.failures += (problem._replace(severity=Severity.WARNING) for problem in problems)


def problems_in(runs: Iterable[ConnectRun]) -> tuple[Problem, ...]:
    """Return the problems of all the runs, each once."""
    return in_order(problem for run in runs for problem in run.problems)


def apply_rewrite(change: Rewrite) -> None:
    """Change one file. Raise if somebody else has changed it since it was read."""
    if not rewrite(change):
        message = f"{tilde(change.path)} was changed at the same moment, and stays as it is."
        raise SkilldError("changed-meanwhile", change.path, message, "Run the command again.")


def save_settings(top: str, content: Mapping[str, Any], required: bool = True) -> None:
    """Write `.exobrain.json`. In a worktree, a real file replaces the link to the main checkout's.

    Raise if the file is tracked or is the user's own symlink. With `required` false, only an existing,
    real, untracked file is written, and nothing is raised.
    """
    path = f"{top}/{IDENTITY_FILE}"
    old = content_of(path)
    if not required and not isinstance(old, bytes):
        return
    is_users_link = isinstance(old, str) and not is_inherited(top, main_of(top), IDENTITY_FILE, old)
    if is_users_link or is_tracked(path):
        if required:
            message = f"{tilde(path)} is a symlink or is tracked by git, so skilld does not change it."
            raise SkilldError(
                "conflict", path, message, "Edit it yourself, or make it a real, untracked file."
            )
        return
    apply_rewrite(Rewrite(path, old, encode_settings(content), top))
    keep_out_of_git(top, path)


def apply_with_trash(store: Store, command: str, steps: Sequence[Step]) -> None:
    """Take the steps as a library command would, so that what they replace goes to the trash."""
    if steps:
        proposal = Operation(command, tuple(steps))
        refuse_if_in_use(proposal)
        commit(store, proposal, then_pass=False)
