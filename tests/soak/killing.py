"""Kills a command while it holds the lock."""

import os
import signal
import time

from skilld.base.locks import holder_pid
from tests.support.forking import CRASHED, fork, wait

_HAS_ENDED = os.WEXITED | os.WNOHANG | os.WNOWAIT


class Killer:
    """Kills at random in the time that a command holds the lock, and counts only the kills that hit that."""

    def __init__(self, world, span=None):
        """Without a `span` in seconds, the first run of each command is only timed."""
        self.world, self.kills, self._span, self._spans = world, 0, span, {}

    def _holds_the_lock(self, pid):
        return holder_pid(str(self.world.home.state / "pass.lock")) == pid

    def run(self, *arguments):
        verb = "sync" if arguments[0] == "run" else arguments[0]
        span = self._spans.get(verb, 0.02 if arguments[0] == "run" else self._span)
        pid = fork(self.world.home, *arguments)
        while not (locked := self._holds_the_lock(pid)) and not os.waitid(os.P_PID, pid, _HAS_ENDED):
            time.sleep(0.0005)
        began = time.monotonic()
        if locked and span:
            time.sleep(self.world.dice.random() * span)
            os.kill(pid, signal.SIGSTOP)
            os.waitid(os.P_PID, pid, os.WEXITED | os.WSTOPPED | os.WNOWAIT)
            self.kills += self._holds_the_lock(pid)
            os.kill(pid, signal.SIGKILL)
        assert wait(pid) != CRASHED, (self.world.home.top / "said").read_text()
        if locked and not span:
            self._spans[verb] = time.monotonic() - began
