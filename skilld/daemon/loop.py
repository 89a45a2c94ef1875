"""The daemon's main loop: wait for a change, run a pass, and watch what that pass depended on."""

import os
import signal
import time
from contextlib import closing, suppress

import skilld
from skilld.base import locks, processes
from skilld.base.problems import Problem, Remedy, SkilldError, error
from skilld.base.requests import Command
from skilld.checks.model import Schedule
from skilld.config.events import Event
from skilld.daemon import process
from skilld.daemon.logger import configure_logging, format_exception, logger, show_events
from skilld.daemon.periodic import Notifier, PeriodicCommand, schedules
from skilld.daemon.polling import RescanShortcut
from skilld.daemon.process import Upgrade, restart
from skilld.daemon.waiting import Backoff, Deletions, Timers, Wakeup
from skilld.daemon.watch_list import make_watch_list
from skilld.daemon.watcher import Watcher
from skilld.links.copies import RightCopies
from skilld.links.copy_survey import right_copies
from skilld.links.inputs import Accept, load_inputs
from skilld.links.liveness import DAEMON, DaemonLock
from skilld.links.passes import run_pass
from skilld.links.plan import Options
from skilld.links.store import DaemonRecord, Store
from skilld.links.survey import Inputs, Survey

_DEFAULT_RESCAN = 60.0
_THOROUGH_RESCAN_EVERY = 10  # such a rescan always makes a pass, and tries the refused watches again
_RETRY_AFTER_FAILURE = 5.0
_SETTLING_TIME = 0.25
_RESTLESS_DELAY = 15.0  # for a pass that only a file which is written again and again has asked for
_LOSS_DELAY = 1.5  # a skill that is missing for less time may be in the middle of a save or a checkout


def run_daemon(store: Store, as_service: bool) -> None:
    """Run the daemon until a signal stops it.

    In the foreground a bad config is an error. A service goes on with the last good one, or waits for one.
    """
    # A service prints only to a journal, because launchd never rotates what a job prints.
    silent = as_service and not process.has_journal()
    configure_logging(silent)
    if not silent:
        store.log.echo = show_events
    if not as_service:
        for problem in load_inputs(store).warnings:
            logger.warning(f"{problem.code}: {problem.message}")
    process.tune_for_long_run()
    with closing(DaemonLock(store)) as daemon_lock:
        upgraded = Daemon(store, daemon_lock).run()
    if upgraded:
        restart()


class Daemon:
    """The loop and its state. Every pass runs on the main thread; other threads only wake it."""

    def __init__(self, store: Store, daemon_lock: DaemonLock) -> None:
        self._store = store
        self._daemon_lock = daemon_lock
        self._wakeup = Wakeup()
        self._timers = Timers()
        self._watcher = Watcher(self._wakeup.request_pass, self._wakeup.wake)
        self._backoff = Backoff()
        self._deletions = Deletions(_LOSS_DELAY)
        self._notifier = Notifier(self._wakeup.wake, self._open_problems())
        self._upgrade = Upgrade(self._wakeup.wake)
        self._checks: dict[str, PeriodicCommand] = {}  # by their commands
        self._started = time.time()
        self._inputs: Inputs | None = None  # the last good ones
        self._contested: dict[str, str | None] = {}  # the links that the last pass left alone
        self._crash_logged = False  # since the last pass that worked
        self._shortcut = RescanShortcut(store, self._timers, self._wakeup.wake)
        self._right_copies = RightCopies()  # as far as events tell
        self._rescans = 0
        self._rescan_due = False
        self._reload_requested = False
        self._stop_cause: str | None = None

    def run(self) -> bool:
        """Run until there is a cause to stop, and return whether that was an upgrade."""
        # Any thread may receive a signal, and the main one must wake up to handle it.
        signal.set_wakeup_fd(self._wakeup.write_end, warn_on_full_buffer=False)
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            signal.signal(number, self._on_signal)
        self._log(Event("daemon.started", {"pid": os.getpid(), "version": skilld.__version__}))
        self._timers.every("keepalive", process.keepalive_period())
        self._timers.every("rescan", _DEFAULT_RESCAN)
        try:
            self._run_pass()
            process.notify("READY=1")
            while self._stop_cause is None:
                self._wait_and_work()
        finally:
            self._watcher.close()
            for check in self._checks.values():
                check.dismiss()
            processes.end_all(grace=2)
        if self._stop_cause != "upgrade":
            process.notify("STOPPING=1")
        self._log(Event("daemon.stopped", {"cause": self._stop_cause}))
        return self._stop_cause == "upgrade"

    def _on_signal(self, number: int, _: object) -> None:
        if number == signal.SIGHUP:
            self._reload_requested = True
            self._wakeup.request_pass()
        else:
            self._stop_cause = signal.Signals(number).name

    def _wait_and_work(self) -> None:
        """Sleep until something happens or a timer is due, and then do all that is due."""
        if self._watcher.has_changes:
            self._timers.soon("retry", _RESTLESS_DELAY)
            self._shortcut.expect_pass()
        needs_pass = self._wakeup.wait(self._timers.until_next())
        due = self._timers.due()
        if "keepalive" in due:
            process.notify("WATCHDOG=1")
        if "rescan" in due:
            self._begin_rescan()
        if "poll" in due and self._watcher.poller.changed():
            needs_pass, self._right_copies = True, RightCopies()
        # A pass also stores the problems of the child processes, so their results can call for one.
        needs_pass |= self._notifier.collect()
        needs_pass |= self._advance_checks(due)
        # In the foreground the new code would refuse to start with a bad config or policy.
        if self._upgrade.ready() and not (self._inputs and self._inputs.fallback_reasons):
            self._stop_cause = self._stop_cause or "upgrade"
        if needs_pass or "retry" in due:
            self._shortcut.assume_change()
        self._shortcut.advance(due)
        if self._stop_cause is None and (needs_pass or due & {"rescan", "retry"}):
            self._run_pass()

    def _begin_rescan(self) -> None:
        self._rescan_due = True
        self._store.lister.forget()  # a rescan's pass reads everything
        self._rescans += 1
        if self._rescans % _THOROUGH_RESCAN_EVERY == 0:
            self._shortcut.assume_change()
            self._watcher.try_again()
        self._upgrade.test_new_code()

    def _advance_checks(self, due: set[str]) -> bool:
        """Collect the checks that have ended, and start those that are due. Return whether any has news."""
        for command, paths in self._watcher.files.changed(poll="poll files" in due).items():
            self._checks[command].files_changed(paths)
        has_news = False
        for check in self._checks.values():
            has_news |= check.advance(due, self._store.log.echo)
        return has_news

    def _run_pass(self) -> None:
        """Run a pass and announce its new problems, or try again soon if the lock cannot be had."""
        try:
            # The wait is short, so that signals and systemd are answered while a command has the lock.
            with self._store.lock(timeout=0.5):
                problems = self._pass_under_lock()
        except locks.LockBusyError:
            self._timers.soon("retry", 0)
            return
        except SkilldError as failure:
            problems = [*self._open_problems(), failure.problem]
            self._timers.soon("retry", _RETRY_AFTER_FAILURE)
        self._daemon_lock.beat()
        process.release_unused()
        if problems is not None:
            self._notifier.announce(self._inputs.config.daemon.notify if self._inputs else (), problems)

    def _pass_under_lock(self) -> list[Problem] | None:
        """Reload the inputs, fix the links and update the watches.

        Return every open problem, or None after a rescan that found nothing changed.
        """
        began_ns, is_rescan = time.time_ns(), self._rescan_due
        survey: Survey | None = None
        pass_problems: tuple[Problem, ...] = ()
        daemon_problems: list[Problem] = []
        try:
            if is_rescan and self._shortcut.nothing_changed():
                self._rescan_due = False
                self._store.mark_pass(began_ns)
                return None
            self._shortcut.assume_change()
            inputs = self._reload_inputs()
            daemon_problems += inputs.fallback_reasons
            survey, pass_problems = self._reconcile(inputs)
            self._update_watches(survey)
            self._shortcut.after_pass(
                survey, [*pass_problems, *daemon_problems, *self._watcher.problems], is_rescan
            )
        except locks.LockBusyError:  # the pass gave up the lock for a large copy, and has not got it back
            raise
        except SkilldError as failure:
            daemon_problems.append(failure.problem)
            if not self._inputs:
                self._update_watches(None)
        except Exception as crash:  # a bug that one pass meets must not prevent all later passes
            daemon_problems.append(self._report_crash(crash))
        if survey is None and self._inputs:
            self._timers.soon("retry", _RETRY_AFTER_FAILURE)
        daemon_problems += (
            *self._watcher.problems,
            *self._notifier.problems,
            *(problem for check in self._checks.values() for problem in check.problems),
        )
        with suppress(SkilldError):  # the pass has reported a full disk already
            self._save_daemon_record()
            self._store.problems.report(DAEMON, daemon_problems)
        problems = [*self._open_problems(), *pass_problems, *daemon_problems]
        return list(survey.with_dismissals(problems)) if survey else problems

    def _schedules(self) -> dict[str, Schedule]:
        return {command: check.schedule for command, check in self._checks.items() if check.schedule}

    def _update_watches(self, survey: Survey | None) -> None:
        events = not self._inputs or self._inputs.config.daemon.watch == "auto"
        scheduled = self._schedules()
        if self._watcher.follow(make_watch_list(self._store, survey, scheduled), events):
            # Something may have changed between the scan and the new watch.
            self._right_copies = RightCopies()
            self._timers.soon("retry", 0)
            for command, schedule in scheduled.items():
                if schedule.watched_skills:
                    self._checks[command].run_soon()
        self._timers.every("poll", self._watcher.poller.period)
        self._timers.every("poll files", self._watcher.files.poll_period)

    def _reload_inputs(self) -> Inputs:
        last = self._inputs
        requested, self._reload_requested = self._reload_requested, False
        inputs = self._inputs = load_inputs(self._store, Accept.LAST_GOOD, last.recorded if last else None)
        if requested:
            self._right_copies = RightCopies()
        if last and (inputs.config != last.config or (requested and not inputs.fallback_reasons)):
            self._log(Event("config.reloaded", {"path": inputs.places.config}))
        self._timers.every("rescan", inputs.config.daemon.rescan)
        return inputs

    def _reconcile(self, inputs: Inputs) -> tuple[Survey, tuple[Problem, ...]]:
        """Run the pass itself, and update the backoff and the checks' schedules from its outcome."""
        contested = self._backoff.contested(time.monotonic())
        self._timers.cancel("retry")  # this pass plans the next, if one is needed
        known, self._right_copies, changed = self._right_copies, RightCopies(), self._watcher.take_changed()
        # Other people's dangling links wait for a rescan: their owner may be half way through an update.
        options = Options(
            prune=self._rescan_due,
            contested=contested,
            loss_delay=_LOSS_DELAY,
            may_be_going=self._deletions.may_be_going,
            right_copies=RightCopies() if changed is None or self._rescan_due else known.without(changed),
            may_unlock=True,
            may_leave_to_daemon=True,
        )
        self._deletions.begin_pass()
        outcome = run_pass(inputs, self._store, options)
        self._right_copies = right_copies(outcome.survey)
        losses = (*outcome.survey.losses, *outcome.survey.deletions)
        if self._deletions.is_waiting or not all(loss.confirmed for loss in losses):
            self._timers.soon("retry", _LOSS_DELAY / 2)
        if not outcome.survey.copies.settled:  # or the next rescan would hash them, and write the hashes
            self._timers.soon("retry", _RESTLESS_DELAY if self._watcher.is_restless else _SETTLING_TIME)
        if any(listing.is_being_written for listing in outcome.survey.listings.values()):
            self._timers.soon("retry", _RETRY_AFTER_FAILURE)  # no event tells that the writer was killed
        is_polled = self._watcher.poller.polls_any({change.folder.real for change in outcome.changes})
        if is_polled or outcome.rewrites or outcome.survey.plan.folders:
            self._watcher.poller.assume_change()
        left_alone = outcome.survey.plan.contested
        self._backoff.record(outcome.changes, left_alone, time.monotonic())
        if delay := self._backoff.until_next_retry(time.monotonic()):
            self._timers.soon("retry", delay)
        self._contested = {path: contested[path] for path in left_alone}
        self._rescan_due = self._crash_logged = False
        for command, schedule in schedules(outcome.survey, self._store).items():
            if command not in self._checks:
                self._checks[command] = PeriodicCommand(command, self._timers, self._wakeup.wake)
            self._checks[command].set_schedule(schedule, inputs.places.config)
        return outcome.survey, outcome.problems

    def _report_crash(self, crash: Exception) -> Problem:
        """Log the exception, unless the last pass failed too, and return it as a problem."""
        if not self._crash_logged:
            self._log(Event("pass.failed", {"exception": format_exception(crash)}, "error"))
        self._crash_logged = True
        message = f"A pass failed with {type(crash).__name__}, which is a fault in skilld."
        remedy = Remedy("Please report it, with", Command("log --json"))
        return error("internal-error", "daemon", message, remedy)

    def _save_daemon_record(self) -> None:
        """Store what `status` shows about the daemon."""
        settings = self._inputs.config.daemon if self._inputs else None
        polling = self._watcher.problems or (settings and settings.watch == "poll")
        record = DaemonRecord(
            pid=os.getpid(),
            release=skilld.__version__,
            started=self._started,
            rescan=settings.rescan if settings else _DEFAULT_RESCAN,
            watch="poll" if polling else "events",
            polled=self._watcher.polled,
            contested=self._contested,
        )
        self._store.daemon.save(record)

    def _open_problems(self) -> list[Problem]:
        with suppress(SkilldError):
            return self._store.problems.all()
        return []

    def _log(self, event: Event) -> None:
        with suppress(SkilldError):
            self._store.log.append([event])
