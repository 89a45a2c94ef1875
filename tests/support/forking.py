"""Runs the real command in a child of this process, so that a test can plant a fault in it or kill it."""

import functools
import os
import sys
import tempfile
import traceback

from skilld.cli import main
from tests.support.fork_server import load_skilld

CRASHED = 99


@functools.cache
def preload():
    """Once here, and not in every child."""
    load_skilld()


def fork(home, *arguments, first=None):
    """Returns the child's pid. `first` runs in it before the command. Its output is in `home.top/said`."""
    if pid := os.fork():
        return pid
    code = CRASHED
    try:
        sys.stdout = sys.stderr = open(home.top / "said", "w")  # noqa: SIM115 - until the process ends
        os.environ["PATH"] = str(home.bin)
        os.chdir(home.path)
        tempfile.tempdir = None  # so that what a killed command leaves is in the throwaway home too
        sys.argv = ["skilld", *map(str, arguments)]
        if first:
            first()
        code = main()
    except SystemExit as ending:
        code = ending.code
    except BaseException:
        traceback.print_exc()
        sys.stderr.flush()
    finally:
        os._exit(code)


def wait(pid):
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
