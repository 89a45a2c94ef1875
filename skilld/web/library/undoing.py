"""Remembers the choices that were made on the page, so that Undo takes back the last thing done.

The journal has only the library commands. A disable, a dismissal or a change to a set is in no journal.
"""

import os
import threading
import time
from collections.abc import Iterator, Mapping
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
        self._seen: Mapping[str, object] = {}  # what `_stored_choices` last returned
        self._last_final_change = 0.0
        self._lock = threading.RLock()

    @contextmanager
    def changing(self, store: Store) -> Iterator[None]:
        """Count what happens to the stored choices meanwhile as the page's own doing."""
        with self._lock:
            self._notice_outside_changes(store)
            try:
                yield
            finally:
                self._seen = _stored_choices(store)

    def note_final_change(self) -> None:
        """Note that the page has just done something that it cannot take back."""
        with self._lock:
            self._last_final_change = time.time()

    def last_final_change(self, store: Store) -> float:
        """Return when the last thing was done that Undo cannot take back, here or outside this page."""
        self._notice_outside_changes(store)
        return self._last_final_change

    def _notice_outside_changes(self, store: Store) -> None:
        """Note the choices that were made by a command, by an editor or by an earlier page."""
        with self._lock:
            seen, self._seen = self._seen, _stored_choices(store)
            for path in (path for path, now in self._seen.items() if now != seen.get(path)):
                with suppress(OSError):
                    self._last_final_change = max(self._last_final_change, os.stat(path).st_mtime)
            # `set use` names all the sets in use, so it leaves nothing of earlier switches to take back.
            switches = [each for each in self._choices if each.before.sets_in_use != each.after.sets_in_use]
            if switches and switches[-1].after.sets_in_use != store.this_machine().sets:
                self._choices = [each for each in self._choices if each not in switches]

    def remember(self, store: Store, label: str, change: PolicyChange) -> None:
        if change.changed:
            self._choices.append(Choice(label, time.time(), *choices_around(change), _last_command(store)))

    def last_choice(self, store: Store) -> Choice | None:
        """Return the last choice, unless a library command came after it. The journal's ids only grow."""
        self._notice_outside_changes(store)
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


def _stored_choices(store: Store) -> dict[str, object]:
    """Return a value for each file that holds choices. It changes when a choice in that file does."""
    machine = store.this_machine()  # its file is also written for other reasons, so its stamp will not do
    return {
        store.places.policy: stamp_of(store.places.policy),
        store.machine.path: (machine.sets, machine.project_sets),
    }


def _last_command(store: Store) -> str:
    with suppress(SkilldError):
        if entry := journal.next_to_undo(store.places.trash):
            return entry.id
    return ""
