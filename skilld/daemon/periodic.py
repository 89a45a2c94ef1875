"""Runs the checks, the history's recorder and the `notify` command as child processes."""

import json
import os
import subprocess
import tempfile
import threading
import time
from collections import deque
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import ExitStack, suppress
from typing import IO

from skilld.base import processes
from skilld.base.problems import Problem, Remedy, SkilldError, error, reason, warning
from skilld.base.processes import Finished, own_command
from skilld.base.requests import Command
from skilld.base.text import printable
from skilld.checks.model import Schedule
from skilld.checks.running import all_checks
from skilld.daemon.serving import SERVE
from skilld.daemon.settling import Settling
from skilld.daemon.waiting import Timers
from skilld.history.health import HISTORY, is_empty, read_notes
from skilld.links.store import Store
from skilld.links.survey import Survey

_MOST_WAITING = 10_000
_MOST_CHANGED = 1000  # paths in one request
_NOTIFY_TIMEOUT = 30.0
_STAY = 90.0  # seconds for which a child that serves waits for the next request
# systemd means these for the daemon alone.
_SYSTEMD_VARIABLES = ("NOTIFY_SOCKET", "WATCHDOG_USEC", "WATCHDOG_PID", "JOURNAL_STREAM")


class Child:
    """Runs one program at a time, and calls `wake` when it has ended.

    Slow work is a process and not a thread. So it cannot hold the interpreter's lock during a pass, and
    its memory is freed when it ends.
    """

    def __init__(self, wake: Callable[[], None]) -> None:
        self._wake = wake
        self._result: Finished | None = None
        self.busy = False  # until the result is collected

    def start(self, argv: Sequence[str], timeout: float) -> None:
        self._in_thread(lambda: processes.try_run(argv, timeout=timeout, env=_environment()))

    def collect(self) -> Finished | None:
        """Return the program's result once, when it has ended. Call it whenever woken."""
        if result := self._result:
            self._result, self.busy = None, False
        return result

    def _in_thread(self, work: Callable[[], Finished]) -> None:
        def run() -> None:
            self._result = work()
            self._wake()

        self.busy = True
        threading.Thread(target=run, daemon=True).start()


def _environment() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name not in _SYSTEMD_VARIABLES}


class ServingChild(Child):
    """Can also keep a program between two requests, which saves its start. See `serving.py`."""

    def __init__(self, wake: Callable[[], None]) -> None:
        super().__init__(wake)
        self._resources = ExitStack()
        self._serving: tuple[subprocess.Popen[bytes], IO[bytes]] | None = None  # with its standard error

    def ask(self, argv: Sequence[str], changed: list[str] | None, timeout: float) -> None:
        """Send the program a request, after starting it if need be. Its reply is the result."""
        self._in_thread(lambda: self._reply(argv, f"{json.dumps(changed)}\n".encode(), timeout))

    def dismiss(self) -> None:
        """End the program, unless it is at work."""
        if not self.busy:
            self._end()

    def _end(self) -> None:
        self._serving = None
        self._resources.close()

    def _started(self, argv: Sequence[str]) -> tuple["subprocess.Popen[bytes]", IO[bytes]]:
        if not self._serving or self._serving[0].poll() is not None or self._serving[0].args != argv:
            self._end()
            errors = self._resources.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
            starting = processes.started(argv, subprocess.PIPE, subprocess.PIPE, errors, _environment())
            self._serving = self._resources.enter_context(starting), errors
        return self._serving

    def _reply(self, argv: Sequence[str], request: bytes, timeout: float) -> Finished:
        try:
            process, errors = self._started(argv)
        except OSError as failure:
            return Finished(127, "", reason(failure))
        assert process.stdin
        assert process.stdout
        deadline, limit = time.monotonic() + timeout, threading.Timer(timeout, process.kill)
        limit.daemon = True
        limit.start()
        with suppress(BrokenPipeError):
            os.write(process.stdin.fileno(), request)
        news = ""
        while (line := process.stdout.readline()).strip():
            news += line.decode(errors="surrogateescape")
        code = 0 if line else process.wait() or 1
        limit.cancel()
        result = Finished(None if time.monotonic() > deadline else code, news, processes.written(errors))
        if code:
            self._end()
        return result


def schedules(survey: Survey, store: Store) -> dict[str, Schedule | None]:
    """Return each command that the daemon runs now and then, with its schedule, or None while it is off."""
    checks = {
        f"check {name}": check.schedule(survey, store.results)
        for name, check in all_checks().items()
        if check.schedule
    }
    return {
        **checks,
        "slim recheck": _recheck_schedule(survey),
        "history": _history_schedule(survey, store),
        "suggest": _index_schedule(survey),
        "adopt": _adoption_schedule(survey),
    }


def _adoption_schedule(survey: Survey) -> Schedule | None:
    """Look at the found skills when one has come or changed. The command waits until they are quiet."""
    quiet = survey.inputs.config.adopt_after
    if quiet is None or not survey.found:
        return None
    return Schedule(
        interval=3600, timeout=1800, subject=(quiet, survey.found, survey.holds.paths), delay=1, gap=5
    )


def _history_schedule(survey: Survey, store: Store) -> Schedule | None:
    """Record a second after a skill has changed, come or gone. Every hour, check and thin out the history."""
    config = survey.inputs.config
    if not config.history.enabled:
        return None
    folders = tuple(source.real for source in survey.recorded_sources)
    linked = tuple(sorted({real for reals in read_notes(store).linked.values() for real in reals}))
    has_failed = False
    with suppress(SkilldError):
        has_failed = any(problem.code == "history-unavailable" for problem in store.problems.of(HISTORY))
    return Schedule(
        interval=60 if has_failed else 3600,
        timeout=1800,
        subject=(config.history, config.roots, folders, is_empty(survey.inputs.places.history), linked),
        watched=linked,
        watched_skills=folders,
        delay=0.8,
        gap=1,
        retries=5,
        serves=True,
    )


def _index_schedule(survey: Survey) -> Schedule | None:
    """Update the index ahead of the prompt hook and of a search, which would otherwise do that themselves."""
    inputs = survey.inputs
    if not (inputs.machine.suggesting or inputs.policy.on_demand):
        return None
    subject = survey.readings, inputs.config, inputs.policy, inputs.machine
    return Schedule(
        interval=3600, timeout=600, subject=subject, delay=1, burst=3, gap=60, retries=1, serves=True
    )


def _recheck_schedule(survey: Survey) -> Schedule | None:
    inputs = survey.inputs
    if inputs.config.recheck is None or not os.path.isdir(f"{inputs.places.data}/slim/plans"):
        return None
    return Schedule(interval=inputs.config.recheck, timeout=300, subject=inputs.policy, delay=30, gap=60)


class PeriodicCommand:
    """Runs one command at every interval, and a little after what it looks at has changed."""

    def __init__(self, command: str, timers: Timers, wake: Callable[[], None]) -> None:
        self._command = command  # also the name of its interval's timer
        self._change_timer = f"{command} after a change"
        self._idle_timer = f"{command} is idle"
        self._timers = timers
        self._child = ServingChild(wake)
        self._settling = Settling()
        self._covers_all = False  # whether the next run must, because more than some files may have changed
        self._was_asked = False  # whether the last run was a request
        self._config_path = ""
        self._paid_off = 0.0  # when the runs so far would be over, if each took a whole gap
        self._failures = 0  # in a row
        self.schedule: Schedule | None = None
        self.problems: list[Problem] = []

    def set_schedule(self, schedule: Schedule | None, config_path: str) -> None:
        """Use this schedule from now on, and run soon if its subject has changed."""
        changed = schedule and (self.schedule is None or self.schedule.subject != schedule.subject)
        self.schedule, self._config_path = schedule, config_path
        self._timers.every(self._command, schedule.interval if schedule else None)
        if changed:
            self.run_soon()

    def files_changed(self, paths: Collection[str] | None) -> None:
        """Ask for a run, because these files that it watches have changed, or with None any of them."""
        if paths and self.schedule and self.schedule.serves:
            self._plan_run(self.schedule, self._settling.add(paths, time.monotonic()))
        else:
            self.run_soon()

    def run_soon(self) -> None:
        """Ask for a run, after a change to anything."""
        if self.schedule:
            self._covers_all = True
            self._plan_run(self.schedule, self.schedule.delay)

    def dismiss(self) -> None:
        """End the child if it only waits for a request."""
        self._child.dismiss()

    def advance(self, due: set[str], echo: Callable[[list[str]], None] | None) -> bool:
        """Collect a run that has ended, and start one that is due. Return whether a pass must follow."""
        result = self._child.collect()
        has_news = result is not None and self._take_result(result, echo)
        if due & {self._idle_timer, self._command}:
            self.dismiss()
        if self.schedule is None:
            self.problems = []
        elif self._child.busy and self._change_timer in due:
            self._plan_run(self.schedule, self.schedule.delay)
        elif not self._child.busy and self._command in due:
            self._child.start(self._argv("timer"), self.schedule.timeout)
            self._was_asked = False
            if self._change_timer in due and self.schedule.serves:
                self._plan_run(self.schedule, self.schedule.delay)
        elif not self._child.busy and self._change_timer in due:
            self._start_after_change(self.schedule)
        return has_news

    def _plan_run(self, schedule: Schedule, delay: float) -> None:
        """Run after this delay, or later if there have just been many runs."""
        allowed = self._paid_off - (schedule.burst - 1) * schedule.gap
        self._timers.soon(self._change_timer, max(delay, allowed - time.monotonic()))

    def _take_result(self, result: Finished, echo: Callable[[list[str]], None] | None) -> bool:
        """Pass on the events of a run, and try again if it failed. Return whether it may have news."""
        if echo:  # the child prints each event that it logs as a JSON line
            echo([line for line in result.stdout.split("\n")[:-1] if line.startswith("{")])
        message = f"`skilld {self._command}` could not run: {result.failure_text}."
        remedy = Remedy("Run it yourself", Command(self._command))
        failure = error("check-failed", self._command, message, remedy)
        has_news = bool(not self._was_asked or result.stdout or result.code != 0 or self._failures)
        self._failures = self._failures + 1 if result.code else 0
        is_retried = self.schedule is not None and 0 < self._failures <= self.schedule.retries
        self.problems = [failure] if result.code and not is_retried else []
        if self._was_asked and has_news:  # something went wrong, perhaps, and was left undone
            self._covers_all = True
        if is_retried:
            self.run_soon()
        if self._was_asked:
            self._timers.cancel(self._idle_timer)
            self._timers.soon(self._idle_timer, _STAY)
        return has_news

    def _start_after_change(self, schedule: Schedule) -> None:
        """Start a run, unless the only changes are to files that have not settled yet."""
        now = time.monotonic()
        paths = self._settling.take_due(now)
        if paths or self._covers_all:
            self._paid_off = max(self._paid_off, now) + schedule.gap
            changed = None if self._covers_all or len(paths) > _MOST_CHANGED else paths
            self._was_asked, self._covers_all = schedule.serves, False
            if schedule.serves:
                self._child.ask(self._argv(SERVE), changed, schedule.timeout)
            else:
                self._child.start(self._argv("change"), schedule.timeout)
        if (wait := self._settling.until_next(now)) is not None:
            self._plan_run(schedule, wait)

    def _argv(self, cause: str) -> list[str]:
        return own_command(*self._command.split(), "--for-daemon", cause, "--config", self._config_path)


class Notifier:
    def __init__(self, wake: Callable[[], None], known: Iterable[Problem]) -> None:
        """Start with the problems that were open already, so that a restart does not announce them again."""
        self._child = Child(wake)
        self._waiting: deque[Sequence[str]] = deque(maxlen=_MOST_WAITING)
        self._known = {problem.key for problem in known}
        self._command: Sequence[str] = ()
        self.problems: list[Problem] = []  # its own: that the command failed

    def announce(self, command: Sequence[str], problems: Iterable[Problem]) -> None:
        """Queue the command for each of the open problems that is new and not dismissed."""
        if command != self._command:
            self._command, self.problems = command, []
        current = {problem.key: problem for problem in problems if problem.code != "notify-failed"}
        for key, problem in current.items():
            if command and key not in self._known and not problem.dismissed:
                # The code comes first, so that text from a skill can never be taken for an option.
                self._waiting.append([*command, printable(f"{problem.code}: {problem.message}")])
        self._known = set(current)
        self._start_next()

    def _start_next(self) -> None:
        if self._waiting and not self._child.busy:
            self._child.start(self._waiting.popleft(), _NOTIFY_TIMEOUT)

    def collect(self) -> bool:
        """Take the result of a command that has ended, and return whether `problems` has changed."""
        result, before = self._child.collect(), self.problems
        self._start_next()
        if result and result.code == 0:
            self.problems = []
        elif result and self._command:
            message = f"The notify command, {self._command[0]}, failed: {result.failure_text}."
            self.problems = [warning("notify-failed", "notify", message, "Fix `notify` in the config.")]
        return self.problems != before
