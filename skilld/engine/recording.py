"""Opens the history under its lock, records the roots in it, and reports what goes wrong with it."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from skilld.engine.history_health import HISTORY, history_problems
from skilld.engine.inputs import Accept, load_inputs
from skilld.engine.store import Store
from skilld.engine.survey import take_survey
from skilld.history.database import DamagedHistoryError, History, open_database
from skilld.history.recording import Recorder, RecordingOptions, seconds_until_settled
from skilld.problems import Problem, Severity, SkilldError
from skilld.reconcile.survey import Survey
from skilld.system import locks
from skilld.system.paths import tilde

SETTLE = 1.0  # seconds without a change, after which the daemon takes a skill for settled
_LOCK_TIMEOUT = 60.0
_EVERYTHING = RecordingOptions()


class HistorySetAsideError(SkilldError):
    """The history was damaged, and a new one has taken its place."""


@contextmanager
def open_history(store: Store, survey: Survey, create: bool = False) -> Iterator[History]:
    """Yield the history, with its lock held. If it turns out to be damaged, set it aside and raise.

    The lock is not the one that a pass takes, so no link waits for the history.
    """
    path = survey.inputs.places.history
    with locks.hold(store.history_lock, _LOCK_TIMEOUT):
        try:
            with open_database(path, create) as history:
                yield history
        except DamagedHistoryError as damage:
            from skilld.history.damage import set_aside

            aside = set_aside(path)
            message = f"The history was damaged ({damage}), and is set aside as {tilde(aside)}."
            remedy = "Every version that could still be read is in a new one. Run the command again."
            raise HistorySetAsideError("history-damaged", aside, message, remedy) from damage


def record_history(
    store: Store, survey: Survey, options: RecordingOptions = _EVERYTHING, maintain: bool = False
) -> tuple[Problem, ...]:
    """Record what has changed in the roots, and return the history's problems. It raises for none of them.

    With `maintain`, the file is checked and thinned out even if nothing has changed.
    """
    failures: list[Problem] = []
    has_work = survey.recorded_sources or os.path.lexists(survey.inputs.places.history)
    if survey.inputs.config.history.enabled and has_work:
        try:
            try:
                _record(store, survey, options, maintain)
            except HistorySetAsideError:
                _record(store, survey, options._replace(only=None, cause=None), maintain)
        except SkilldError as failure:
            failures.append(failure.problem._replace(severity=Severity.WARNING))
    problems = history_problems(survey, failures)
    with suppress(SkilldError):  # on a full disk, `status` finds the cause by itself
        if set(problems) != set(store.problems.of(HISTORY)):
            with store.lock():
                store.problems.report(HISTORY, survey.with_dismissals(problems))
    return survey.with_dismissals(problems)


def _record(store: Store, survey: Survey, options: RecordingOptions, maintain: bool) -> None:
    with open_history(store, survey, create=True) as history:
        if maintain:
            history.check()
        if Recorder(history, survey, options).run() or maintain:
            from skilld.history.thinning import thin_out  # a recording that finds no change saves this import

            thin_out(history, survey.inputs.config.history)


def record_for_daemon(store: Store, maintain: bool) -> None:
    """Give the skills that have just changed a moment to settle, and then record the roots."""
    survey = take_survey(load_inputs(store, Accept.LAST_GOOD), store)
    if wait := seconds_until_settled(survey, SETTLE):
        time.sleep(wait + 0.01)
        survey = take_survey(load_inputs(store, Accept.LAST_GOOD), store)
    record_history(store, survey, RecordingOptions(settle=SETTLE), maintain)
