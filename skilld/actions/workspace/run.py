"""One command's passes over one connection, and all that there is to tell of them."""

from collections.abc import Iterator
from contextlib import contextmanager

from skilld.actions.workspace.checkouts import concerning, standing_of
from skilld.config.connections import Connection, Mode
from skilld.engine.passes import locked_inputs, run_pass
from skilld.engine.store import Store
from skilld.problems import Problem, Severity, SkilldError, in_order, system_error
from skilld.reconcile.contribution import Rewrite
from skilld.reconcile.plan import Change, Options
from skilld.reconcile.survey import Survey
from skilld.system.paths import within_any
from skilld.workspace.contribute import ConnectionStatus, connection_statuses


class ConnectRun:
    def __init__(self, store: Store, connection: Connection) -> None:
        self.store = store
        self.connection = connection
        self.changes: list[Change] = []
        self.rewrites: list[Rewrite] = []
        self.notes: list[str] = []
        self.trashed: list[str] = []
        self.failures: list[Problem] = []
        self._found: list[Problem] = []
        self.survey: Survey

    @property
    def standing(self) -> ConnectionStatus:
        return standing_of(self.survey, self.connection)

    @property
    def problems(self) -> tuple[Problem, ...]:
        return self.survey.with_dismissals(in_order((*self._found, *self.failures)))

    def make_pass(self) -> None:
        with locked_inputs(self.store) as inputs:
            outcome = run_pass(inputs, self.store, Options(prune=False))
        self.survey = outcome.survey
        places = (self.connection.top, self.connection.anchor)
        self.changes += (each for each in outcome.changes if within_any(each.path, places))
        known = {each.path for each in self.rewrites}
        self.rewrites += (
            each for each in outcome.rewrites if within_any(each.path, places) and each.path not in known
        )
        self._found = concerning(outcome.problems, [self.connection])
        if self.connection.mode is Mode.LEAVING:  # not those of the agents that stay
            others = (s for s in connection_statuses(self.survey) if s.connection.key != self.connection.key)
            theirs = {problem.key for standing in others for problem in standing.problems}
            self._found = [each for each in self._found if each.key not in theirs]

    @contextmanager
    def going_on(self) -> Iterator[None]:
        """A step that fails is a warning, as the wiring works without it."""
        try:
            yield
        except SkilldError as failure:
            self.warn(failure.problem)
        except OSError as failure:
            self.warn(system_error(failure).problem)

    def warn(self, *problems: Problem) -> None:
        self.failures += (problem._replace(severity=Severity.WARNING) for problem in problems)
