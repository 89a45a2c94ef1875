"""The state folder, which the commands and the daemon share, and the lock that guards it."""

import os
from contextlib import AbstractContextManager
from functools import partial
from typing import TypeVar

from skilld.system import locks
from skilld.system.homes import Homes
from skilld.system.paths import Places
from skilld.system.statefile import StateFile

LOCK_TIMEOUT = 10.0  # seconds to wait for the lock
T = TypeVar("T")


class StateFolder:
    """Gives access to the state files and to the lock."""

    def __init__(self, places: Places) -> None:
        self.places = places
        self.homes = Homes(places)
        self.pass_lock = self.path("pass.lock")

    def path(self, name: str) -> str:
        return os.path.join(self.places.state, name)

    def state_file(
        self, name: str, kind: object, empty: T, key: str = "", durable: bool = False
    ) -> StateFile[T]:
        """Return the state file of this name. If the home has moved, the paths in it are translated."""
        adjust = partial(self.homes.follow, name)
        return StateFile(self.path(name), kind, empty=empty, key=key, durable=durable, adjust=adjust)

    def lock(self, timeout: float = LOCK_TIMEOUT) -> AbstractContextManager[int]:
        """Take the lock. A writer holds it from its first change to the end of its pass.

        It is never held while a command asks the user or waits for another program.
        """
        return locks.hold(self.pass_lock, timeout)
