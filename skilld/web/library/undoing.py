"""Remembers the choices that were made on the page, so that Undo takes back the last thing done.

The journal has only the library commands. A disable, a dismissal or a change to a set is in no journal.
"""

import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

from skilld.actions.policy import PolicyChange
from skilld.actions.taking_back import Choices, choices_around, take_back
from skilld.engine.store import Store
from skilld.library import journal
from skilld.problems import SkilldError
from skilld.system.files import stamp_of


class Choice(NamedTuple):
    label: str  # as a command would say it, such as `disable pdf`
    at: float
    before: Choices
    after: Choices
    last_command: str  # the id of the journal's entry that `undo` would have taken back at the time


class UndoStack:
    def __init__(self) -> None:
        self._choices: list[Choice] = []
        self._policy_stamp: object = None  # of the policy file, as it was last seen
        self._last_outside_change = 0.0  # when something other than this page last changed that file
        self._lock = threading.RLock()

    @contextmanager
    def changing(self, store: Store) -> Iterator[None]:
        """Count what happens to the policy meanwhile as the page's own doing."""
        with self._lock:
            self.last_outside_change(store)
            try:
                yield
            finally:
                self._policy_stamp = stamp_of(store.places.policy)

    def last_outside_change(self, store: Store) -> float:
        """Return when the policy was last changed by a command, by an editor or by an earlier page."""
        with self._lock, suppress(OSError):
            if (stamp := stamp_of(store.places.policy)) != self._policy_stamp:
                self._policy_stamp = stamp
                self._last_outside_change = os.stat(store.places.policy).st_mtime
        return self._last_outside_change

    def remember(self, store: Store, label: str, change: PolicyChange) -> None:
        if change.changed:
            self._choices.append(Choice(label, time.time(), *choices_around(change), _last_command(store)))

    def last_choice(self, store: Store) -> Choice | None:
        """Return the last choice, unless a library command came after it. The journal's ids only grow."""
        last = self._choices[-1:]
        return last[0] if last and _last_command(store) <= last[0].last_command else None

    def take_back(self, store: Store, choice: Choice) -> PolicyChange:
        with self.changing(store):
            if self.last_choice(store) is not choice:
                message = "Something else was done since, so nothing was undone."
                raise SkilldError("changed-meanwhile", "undo", message, "Press Undo again.")
            change = take_back(store, choice.before, choice.after)
            self._choices.pop()
            return change


def _last_command(store: Store) -> str:
    with suppress(SkilldError):
        if entry := journal.next_to_undo(store.places.trash):
            return entry.id
    return ""
