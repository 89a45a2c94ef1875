"""Collects what one command does to one connection, so that the command can report it."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from skilld.actions.workspace.connections import problems_about
from skilld.config.connections import Connection, Mode
from skilld.engine.passes import locked_inputs, run_pass
from skilld.engine.store import Store
from skilld.problems import Problem, Severity, SkilldError, in_order, system_error
from skilld.reconcile.contribution import Rewrite
from skilld.reconcile.plan import Change, Options
from skilld.reconcile.survey import Survey
from skilld.system.paths import tilde, within_any
from skilld.workspace.contribute import connection_statuses
from skilld.workspace.status import ConnectionStatus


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
