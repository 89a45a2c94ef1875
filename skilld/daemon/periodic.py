"""Schedules the checks. Each runs as a child process, which records its own result."""

import os
import shutil
import time
from collections import deque
from collections.abc import Callable

from skilld.agents import registry
from skilld.checks.discovery.targets import probe_targets
from skilld.checks.results import CheckResults, CheckStatus
from skilld.daemon.timers import JobQueue, Timers
from skilld.engine.survey import Survey
from skilld.problems import Problem, error
from skilld.system.files import stamp_of
from skilld.system.processes import own_command


class Periodic:
    """One check: every interval, and a little after what it looks at has changed."""

    def __init__(
        self, check: str, timers: Timers, lane: JobQueue, settle: float, burst: int, gap: float
    ) -> None:
        """It runs `settle` after a change. But `burst` such runs take at least `gap` each, on average."""
        self._check = check  # the words of its command
        self._change = f"{check} after a change"
        self._timers = timers
        self._lane = lane
        self._settle = settle
        self._window = burst * gap
        self._starts: deque[float] = deque([-self._window] * burst, maxlen=burst)
        self._config = ""  # empty while it is off
        self._timeout = 0.0
        self._subject: object = None
        self.problems: list[Problem] = []

    def plan(self, config: str, interval: float | None, timeout: float, subject: object) -> None:
        """`subject` is any value that changes when the result might. With no interval the check is off."""
        self._timers.every(self._check, interval)
        self._config, self._timeout = config if interval else "", timeout
        if subject != self._subject or not interval:
            self._subject = subject if interval else None
            self.stir()

    def stir(self) -> None:
        if self._config:
            self._timers.soon(
                self._change, max(self._settle, self._starts[0] + self._window - time.monotonic())
            )

    def turn(self, due: set[str], echo: Callable[[list[str]], None] | None) -> bool:
        """Returns whether a run has ended, and so may have opened problems."""
        result = self._lane.collect()
        if result:
            if echo:
                echo([line for line in result.stdout.split("\n")[:-1] if line.startswith("{")])
            message = f"`skilld {self._check}` could not run: {result.failure_text}."
            failure = error("check-failed", self._check, message, f"Run it yourself:  skilld {self._check}")
            self.problems = [] if result.code == 0 else [failure]
        if not self._config:
            self.problems = []
        elif self._lane.busy and self._change in due:
            self.stir()
        elif not self._lane.busy and due & {self._check, self._change}:
            cause = "timer" if self._check in due else "change"
            if cause == "change":
                self._starts.append(time.monotonic())
            command = own_command(*self._check.split(), "--for-daemon", cause, "--config", self._config)
            self._lane.submit(command, self._timeout)
        return result is not None


def plan_leaks(periodic: Periodic, survey: Survey) -> None:
    config = survey.inputs.config
    subject = (config.leaks, config.shared, survey.holds.absent, stamp_of(config.leaks.patterns_file or ""))
    periodic.plan(
        survey.inputs.places.config, config.leaks.interval if config.shared else None, 1800, subject
    )


def plan_recheck(periodic: Periodic, survey: Survey) -> None:
    inputs = survey.inputs
    interval = inputs.config.recheck if os.path.isdir(f"{inputs.places.data}/slim/plans") else None
    periodic.plan(inputs.places.config, interval, 300, inputs.policy)


def plan_discovery(periodic: Periodic, survey: Survey, verdicts: CheckResults) -> None:
    inputs = survey.inputs
    called = probe_targets(inputs)
    probes = (registry()[probe_target.agent].probe for probe_target in called)
    # An upgrade replaces the program's file, so this notices one without running anything.
    builds = [stamp_of(path) for probe in probes if probe and (path := shutil.which(probe.program))]
    settings = inputs.config.discovery
    has_results = any(each.agent and each.status is not CheckStatus.SKIPPED for each in verdicts.values())
    if not (builds or has_results) or settings.interval is None:
        return periodic.plan(inputs.places.config, None, 0, None)
    subject = (
        called,
        builds,
        hash(tuple(reading.digest for reading in survey.readings.values())),
        hash(tuple(source.path for links in survey.layout.links.values() for source in links.values())),
        survey.plan.blocked,
    )
    return periodic.plan(inputs.places.config, settings.interval, 2 * settings.timeout + 120, subject)
