"""Runs the user's `notify` command once for each new problem."""

from collections.abc import Iterable, Sequence

from skilld.daemon.timers import JobQueue
from skilld.problems import Problem, warning
from skilld.text import printable

_TIMEOUT = 30.0


class Notifier:
    def __init__(self, lane: JobQueue, known: Iterable[Problem]) -> None:
        """`known` were open before the daemon started, so that a restart does not repeat them."""
        self._lane = lane
        self._known = {problem.key for problem in known}
        self._command: Sequence[str] = ()
        self.problems: list[Problem] = []

    def announce(self, command: Sequence[str], problems: Iterable[Problem]) -> None:
        if command != self._command:
            self._command, self.problems = command, []
        current = {problem.key: problem for problem in problems if problem.code != "notify-failed"}
        for key, problem in current.items():
            if command and key not in self._known and not problem.dismissed:
                # The code leads, so that text from a skill can never be taken for an option.
                self._lane.submit([*command, printable(f"{problem.code}: {problem.message}")], _TIMEOUT)
        self._known = set(current)

    def collect(self) -> bool:
        """Returns whether its own problems have changed."""
        result, before = self._lane.collect(), self.problems
        if result and result.code == 0:
            self.problems = []
        elif result and self._command:
            message = f"The notify command, {self._command[0]}, failed: {result.failure_text}."
            self.problems = [warning("notify-failed", "notify", message, "Fix `notify` in the config.")]
        return self.problems != before
