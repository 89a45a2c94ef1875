"""Restarts the daemon on the new code after an upgrade in place."""

import importlib
import os
import sys
from typing import NoReturn

import skilld
from skilld.daemon.jobs import JobQueue
from skilld.system.files import stamp_of
from skilld.system.processes import own_command

# What a pass imports only when it needs it.
_LATE_MODULES = (
    "ctypes",
    "difflib",
    "hashlib",
    "datetime",
    "zlib",
    "skilld.system.diffs",
    "skilld.system.trees",
    "skilld.catalog.duplicates",
    "skilld.catalog.meaning",
    "skilld.catalog.yamlfields",
    "skilld.engine.finishing",
    "skilld.engine.following",
    "skilld.engine.placing",
    "skilld.git.commands",
    "skilld.git.excludes",
    "skilld.git.reflog",
    "skilld.history",
    "skilld.reconcile.copies.writing",
    "skilld.reconcile.copy_survey",
    "skilld.reconcile.generated",
    "skilld.reconcile.rewrite",
    "skilld.slim.shells",
    "skilld.workspace.contribute",
)


def import_everything() -> None:
    """Import now all that a pass may need later.

    After an upgrade, a late import would mix new code with the old. This also keeps the first change quick.
    """
    for module in _LATE_MODULES:
        importlib.import_module(module)


class Upgrade:
    """Notices newly installed code, and tests in a child process that it starts."""

    def __init__(self, queue: JobQueue) -> None:
        self._queue = queue
        # An installer writes every file again, so one file's stamp stands for the whole package.
        self._running_stamp = self._tested_stamp = stamp_of(skilld.__file__)

    def test_new_code(self) -> None:
        """Start a self-test of the installed code, if that is not the code that is running."""
        installed = stamp_of(skilld.__file__)
        if installed not in (None, self._running_stamp) and not self._queue.busy:
            self._tested_stamp = installed
            self._queue.submit(own_command("run", "--self-test"), timeout=60)

    def ready(self) -> bool:
        """Tell whether the code that is installed now has just passed its self-test."""
        test = self._queue.collect()
        return bool(test and test.code == 0 and self._tested_stamp == stamp_of(skilld.__file__))


def restart() -> NoReturn:
    """Start the daemon again in the same process, so that the service manager sees no exit."""
    os.execv(sys.executable, [sys.executable, *sys.orig_argv[1:]])
