"""Runs the user's `notify` command once for each new problem."""

from collections.abc import Iterable, Sequence

from skilld.daemon.jobs import JobQueue
from skilld.problems import Problem, warning
from skilld.text import printable

_TIMEOUT = 30.0


class Notifier:
    def __init__(self, queue: JobQueue, known: Iterable[Problem]) -> None:
        """Start with the problems that were open already, so that a restart does not announce them again."""
        self._queue = queue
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
                self._queue.submit([*command, printable(f"{problem.code}: {problem.message}")], _TIMEOUT)
        self._known = set(current)

    def collect(self) -> bool:
        """Take the result of a command that has ended, and return whether `problems` has changed."""
        result, before = self._queue.collect(), self.problems
        if result and result.code == 0:
            self.problems = []
        elif result and self._command:
            message = f"The notify command, {self._command[0]}, failed: {result.failure_text}."
            self.problems = [warning("notify-failed", "notify", message, "Fix `notify` in the config.")]
        return self.problems != before
