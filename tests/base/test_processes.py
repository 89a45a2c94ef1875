"""No program outlives a command that is told to end, whenever that happens. The programs are stand-ins."""

import os
import signal
import subprocess
import time

import pytest

from tests.support.forking import fork
from tests.support.home import is_alive, wait_for

pytestmark = pytest.mark.slow

COMMANDS = {
    "check discovery": "claude",  # on another thread
    "slim audit": "claude",  # on several
    "install file:///team.git": "git",  # on the main one
}


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("command", COMMANDS)
def test_signal_just_as_a_program_starts(synced, command, ending):
    started = synced.write("started", "")
    synced.program(COMMANDS[command], "exec sleep 600")

    class Interrupted(subprocess.Popen):
        def __init__(self, *arguments, **options):
            super().__init__(*arguments, **options)
            is_first = not started.read_text()
            with started.open("a") as file:
                file.write(f"{self.pid}\n")
            if is_first:
                os.kill(os.getpid(), ending)
            time.sleep(0.2)  # as a busy machine would hold up this thread

    def interrupt():
        signal.signal(signal.SIGINT, signal.default_int_handler)
        subprocess.Popen = Interrupted

    pid = fork(synced, *command.split(), first=interrupt)
    try:
        wait_for(lambda: not is_alive(pid), "the command to end", patience=15)
        assert started.read_text()
        assert not any(map(is_alive, started.read_text().split()))
    finally:
        for each in filter(is_alive, (pid, *started.read_text().split())):
            os.kill(int(each), signal.SIGKILL)
        status = os.waitpid(pid, 0)[1]
    assert os.waitstatus_to_exitcode(status) == 128 + ending
