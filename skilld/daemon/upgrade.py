"""Restarts the daemon on the new code after an upgrade in place."""

import importlib
import os
import sys
from typing import NoReturn

import skilld
from skilld.daemon.timers import JobQueue
from skilld.events.write import renderer
from skilld.imports import without
from skilld.system.files import stamp_of
from skilld.system.processes import own_command

# What a pass imports only when it needs it.
_LATE_MODULES = (
    "ctypes",
    "difflib",
    "hashlib",
    "shlex",
    "datetime",
    "zlib",
    "skilld.catalog.duplicates",
    "skilld.library.lockformat",
    "skilld.catalog.meaning",
    "skilld.catalog.yamlfields",
    "skilld.library.transaction",
    "skilld.git.commands",
    "skilld.git.excludes",
    "skilld.slim.placing",
    "skilld.workspace.contribute",
)


def import_everything() -> None:
    """So that old code never meets parts of the new. It also keeps the first change quick."""
    # The daemon makes no network call.
    with without("ssl"):
        for module in _LATE_MODULES:
            importlib.import_module(module)
        renderer()


class Upgrade:
    def __init__(self, lane: JobQueue) -> None:
        self._lane = lane
        self._running = self._on_trial = stamp_of(skilld.__file__)

    def look(self) -> None:
        """An installer writes every file anew, so one of them tells. The new code must first start."""
        installed = stamp_of(skilld.__file__)
        if installed not in (None, self._running) and not self._lane.busy:
            self._on_trial = installed
            self._lane.submit(own_command("run", "--self-test"), timeout=60)

    def ready(self) -> bool:
        trial = self._lane.collect()
        return bool(trial and trial.code == 0 and self._on_trial == stamp_of(skilld.__file__))


def restart() -> NoReturn:
    """In the same process, so that the service manager sees no exit."""
    os.execv(sys.executable, [sys.executable, *sys.orig_argv[1:]])
