"""The daemon's life: wait, make a pass, and watch what that pass depended on."""

import os
import signal
import time
from contextlib import closing, suppress

import skilld
from skilld.daemon import memory, supervisor
from skilld.daemon.backoff import Backoff
from skilld.daemon.doorbell import Doorbell
from skilld.daemon.notifier import Notifier
from skilld.daemon.periodic import Periodic, schedules
from skilld.daemon.timers import JobQueue, Timers
from skilld.daemon.upgrade import Upgrade, restart
from skilld.daemon.watch_list import interest_in
from skilld.daemon.watcher import Watcher
from skilld.engine.inputs import Accept, load_inputs
from skilld.engine.liveness import DaemonLock
from skilld.engine.passes import run_pass
from skilld.engine.status import DAEMON
from skilld.engine.store import DaemonRecord, Store
from skilld.events import Event
from skilld.problems import Problem, SkilldError, error
from skilld.reconcile.plan import Options
from skilld.reconcile.survey import Inputs, Survey
from skilld.system import locks, processes

_DEFAULT_RESCAN = 60.0


def run_daemon(store: Store, as_service: bool) -> None:
    """In the foreground a bad config is an error. A service goes on with the last good one, or waits."""
    if not as_service:
        for problem in load_inputs(store).warnings:
            supervisor.say(f"{problem.code}: {problem.message}")
    # launchd never rotates what a job prints.
    if not as_service or supervisor.has_journal():
        store.log.echo = supervisor.echo
    memory.be_frugal()
    with closing(DaemonLock(store)) as presence:
        upgraded = Daemon(store, presence).run()
    if upgraded:
        restart()


class Daemon:
    def __init__(self, store: Store, presence: DaemonLock) -> None:
        self._store = store
        self._presence = presence
        self._bell = Doorbell()
        self._timers = Timers()
        self._watcher = Watcher(self._bell.ring, self._bell.wake)
        self._wars = Backoff()
        self._notifier = Notifier(self._lane(), self._open_problems())
        self._upgrade = Upgrade(self._lane())
        self._checks: dict[str, Periodic] = {}  # by their commands
        self._started = time.time()
        self._inputs: Inputs | None = None  # the last good ones
        self._contested: dict[str, str | None] = {}
        self._crashed = False
        self._prune = False
        self._reload = False
        self._stop: str | None = None

    def _lane(self) -> JobQueue:
        return JobQueue(self._bell.wake, supervisor.child_environment())

    def run(self) -> bool:
        """Returns whether it stopped for an upgrade."""
        signal.set_wakeup_fd(self._bell.descriptor, warn_on_full_buffer=False)  # any thread may get a signal
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            signal.signal(number, self._signalled)
        self._log(Event("daemon.started", {"pid": os.getpid(), "version": skilld.__version__}))
        self._timers.every("watchdog", supervisor.watchdog_period())
        self._timers.every("rescan", _DEFAULT_RESCAN)
        try:
            self._pass()
            supervisor.tell("READY=1")
            while self._stop is None:
                self._turn()
        finally:
            self._watcher.close()
            processes.end_all(grace=2)
        if self._stop != "upgrade":
            supervisor.tell("STOPPING=1")
        self._log(Event("daemon.stopped", {"cause": self._stop}))
        return self._stop == "upgrade"

    def _signalled(self, number: int, _: object) -> None:
        if number == signal.SIGHUP:
            self._reload = True
            self._bell.ring()
        else:
            self._stop = signal.Signals(number).name

    def _turn(self) -> None:
        stirred = self._bell.wait(self._timers.until_next())
        due = self._timers.due()
        if "watchdog" in due:
            supervisor.tell("WATCHDOG=1")
        if "rescan" in due:
            self._prune = True
            self._watcher.rescanned()
            self._upgrade.look()
        stirred |= "poll" in due and self._watcher.poller.changed()
        stirred |= self._notifier.collect()
        if self._watcher.shared.changed(poll="poll shared" in due):
            for check in self._checks.values():
                if check.schedule and check.schedule.watched:
                    check.run_soon()
        for check in self._checks.values():
            stirred |= check.turn(due, self._store.log.echo)
        # In the foreground the new code would refuse to start on a doubtful input.
        if self._upgrade.ready() and not (self._inputs and self._inputs.fallback_reasons):
            self._stop = self._stop or "upgrade"
        if self._stop is None and (stirred or due & {"rescan", "retry"}):
            self._pass()

    def _pass(self) -> None:
        try:
            # Short waits, so that signals and the watchdog are served while a command has the lock.
            with self._store.lock(patience=0.5):
                problems = self._pass_under_lock()
        except locks.LockBusyError:
            self._timers.soon("retry", 0)
            return
        except SkilldError as failure:
            problems = [*self._open_problems(), failure.problem]
            self._timers.soon("retry", 5)
        self._presence.beat()
        memory.give_back()
        self._notifier.announce(self._inputs.config.daemon.notify if self._inputs else (), problems)

    def _pass_under_lock(self) -> list[Problem]:
        """Returns every open problem."""
        survey: Survey | None = None
        found: tuple[Problem, ...] = ()
        own: list[Problem] = []
        try:
            inputs = self._reload_inputs()
            own += inputs.fallback_reasons
            survey, found = self._reconcile(inputs)
            self._watch(survey)
        except SkilldError as failure:
            own.append(failure.problem)
            if not self._inputs:
                self._watch(None)
        except Exception as crash:  # a fault of skilld's in one pass must not end all later ones
            own.append(self._crash(crash))
        if survey is None and self._inputs:
            self._timers.soon("retry", 5)
        own += (
            *self._watcher.problems,
            *self._notifier.problems,
            *(problem for check in self._checks.values() for problem in check.problems),
        )
        with suppress(SkilldError):  # the pass has reported a full disk already
            self._publish()
            self._store.problems.report(DAEMON, own)
        problems = [*self._open_problems(), *found, *own]
        return list(survey.with_dismissals(problems)) if survey else problems

    def _watch(self, survey: Survey | None) -> None:
        events = not self._inputs or self._inputs.config.daemon.watch == "auto"
        scheduled = [check.schedule for check in self._checks.values() if check.schedule]
        if self._watcher.follow(interest_in(self._store, survey, scheduled), events):
            self._timers.soon("retry", 0)  # watch first, then scan
        self._timers.every("poll", self._watcher.poller.period)
        self._timers.every("poll shared", self._watcher.shared.poller.period)

    def _reload_inputs(self) -> Inputs:
        last, asked, self._reload = self._inputs, self._reload, False
        inputs = self._inputs = load_inputs(self._store, Accept.LAST_GOOD, last.recorded if last else None)
        if last and (inputs.config != last.config or (asked and not inputs.fallback_reasons)):
            self._log(Event("config.reloaded", {"path": inputs.places.config}))
        self._timers.every("rescan", inputs.config.daemon.rescan)
        return inputs

    def _reconcile(self, inputs: Inputs) -> tuple[Survey, tuple[Problem, ...]]:
        guarded = self._wars.contested(time.monotonic())
        # Other people's dangling links wait for the timer: their owner may be half way through an update.
        outcome = run_pass(inputs, self._store, Options(prune=self._prune, contested=guarded))
        if outcome.changes or outcome.rewrites or outcome.survey.plan.folders:
            self._watcher.poller.doubt()
        left_alone = outcome.survey.plan.contested
        self._wars.note(outcome.changes, left_alone, time.monotonic())
        if truce := self._wars.next_end(time.monotonic()):
            self._timers.soon("retry", truce)
        self._contested = {path: guarded[path] for path in left_alone}
        self._prune = self._crashed = False
        for command, schedule in schedules(outcome.survey, self._store).items():
            if command not in self._checks:
                self._checks[command] = Periodic(command, self._timers, self._lane())
            self._checks[command].follow(schedule, inputs.places.config)
        return outcome.survey, outcome.problems

    def _crash(self, crash: Exception) -> Problem:
        if not self._crashed:
            self._log(Event("pass.failed", {"exc_info": crash}, "error"))
        self._crashed = True
        message = f"A pass failed with {type(crash).__name__}, which is a fault in skilld."
        return error("internal-error", "daemon", message, "Please report it, with:  skilld log --json")

    def _publish(self) -> None:
        settings = self._inputs.config.daemon if self._inputs else None
        polling = self._watcher.problems or (settings and settings.watch == "poll")
        record = DaemonRecord(
            os.getpid(),
            skilld.__version__,
            self._started,
            settings.rescan if settings else _DEFAULT_RESCAN,
            "poll" if polling else "events",
            self._watcher.polled,
            self._contested,
        )
        self._store.daemon.save(record)

    def _open_problems(self) -> list[Problem]:
        with suppress(SkilldError):
            return self._store.problems.all()
        return []

    def _log(self, event: Event) -> None:
        with suppress(SkilldError):
            self._store.log.append([event])
