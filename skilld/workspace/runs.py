"""Collects what one command does for one connection, and reports it."""

import argparse
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from skilld.base.paths import tilde, within_any
from skilld.base.problems import (
    Problem,
    Severity,
    SkilldError,
    any_error,
    in_order,
    problems_json,
    system_error,
)
from skilld.config.machine import Connection, Mode
from skilld.links.contribution import Rewrite
from skilld.links.describe import changes_json, rewrites_json
from skilld.links.passes import locked_inputs, run_pass
from skilld.links.plan import Change, Options
from skilld.links.store import Store
from skilld.links.survey import Survey
from skilld.terminal import output
from skilld.terminal.passes import print_changes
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
        self.rewrites: dict[str, Rewrite] = {}  # the first of each path
        self.notes: list[str] = []
        self.trashed: list[str] = []
        self.warnings: list[Problem] = []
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
        return self.survey.with_dismissals(in_order((*self._pass_problems, *self.warnings)))

    def run_pass(self) -> None:
        """Run a whole pass, and keep the changes and problems that concern this connection."""
        with locked_inputs(self.store) as inputs:
            outcome = run_pass(inputs, self.store, Options(prune=False))
        self.survey = outcome.survey
        places = (self.connection.top, self.connection.anchor)
        self.changes += (each for each in outcome.changes if within_any(each.path, places))
        for each in outcome.rewrites:
            if within_any(each.path, places):
                self.rewrites.setdefault(each.path, each)
        self._pass_problems = problems_about(outcome.problems, [self.connection])
        if self.connection.mode is Mode.LEAVING:  # leave out the problems of the agents that stay
            others = (each for each in connection_statuses(self.survey) if each is not self.status)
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
        self.warnings += (problem._replace(severity=Severity.WARNING) for problem in problems)

    def to_json(self) -> dict[str, object]:
        skills = self.status.wiring.skills if self.status.wiring else ()
        return {
            **self.status.to_json(),
            "skills": [
                {"name": skill.name, "link": skill.link, "tier": skill.tier, "path": skill.folder}
                for skill in skills
            ],
            "changes": changes_json(self.changes),
            "files": rewrites_json(list(self.rewrites.values())),
            "notes": self.notes,
            "trashed": self.trashed,
            "problems": problems_json(self.problems),
        }

    def show(self, only_trashed: bool = False) -> None:
        """Print the changes, the notes and what went to the trash."""
        if not only_trashed:
            print_changes(self.changes, list(self.rewrites.values()))
            output.lines(self.notes)
        for path in self.trashed:
            output.line(f"skilld moved the earlier {tilde(path)} to its trash.")


def problems_about(problems: Iterable[Problem], connections: Sequence[Connection]) -> list[Problem]:
    """Return the problems of a pass that are about these connections, or about skilld's own files."""
    places = {path for each in connections for path in (each.top, each.anchor, each.main)}
    return [each for each in problems if within_any(each.subject, places) or each.code == "state-unwritable"]


def problems_in(runs: Iterable[ConnectRun]) -> tuple[Problem, ...]:
    """Return the problems of all the runs, each once."""
    return in_order(problem for run in runs for problem in run.problems)


def add_checkout_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-C", "--checkout", dest="folder", metavar="DIR", default="", help="the checkout (default: this one)"
    )


def finish(arguments: argparse.Namespace, problems: Sequence[Problem], **fields: object) -> int:
    """Print the problems, with --json beside these fields, and return the command's exit code."""
    if arguments.json:
        output.json({**fields, "problems": problems_json(problems)})
    else:
        output.problems(problems, sys.stderr)
    return int(any_error(problems))
