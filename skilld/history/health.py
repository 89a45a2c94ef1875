"""Tells what is wrong with the history, without opening it, so that `status` stays quick."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

from skilld.base.codec import Form, Name, Time, decode
from skilld.base.paths import tilde, within_any
from skilld.base.problems import Problem, Remedy, Shell, then_sync, warning
from skilld.base.requests import Sync
from skilld.base.statefile import StateFile
from skilld.base.text import quote
from skilld.base.vitals import is_disk_full
from skilld.links.store import Store
from skilld.links.survey import Library

HISTORY = "history"  # the owner of the problems that a recording finds
GAINS = "gains"  # the owner of the warnings that a skill has gained a capability
_CODES_READ_FROM_DISK = ("history-damaged", "history-lost", "history-too-large")


def _read_gain(row: object) -> object:
    from skilld.history.model import StoredGain  # a `status` without open gains saves this import

    return decode(StoredGain, row)


if TYPE_CHECKING:
    from skilld.history.model import UnagreedGain
else:
    UnagreedGain = Annotated[Any, Form(Any, _read_gain, list)]

GainsByPath = Mapping[str, tuple[UnagreedGain, ...]]  # by the skill's path


class HistoryNotes(NamedTuple):
    """What the state folder knows of the history, and so outlasts it. The fields are history.json's keys."""

    path: Name = ""
    last_id: int = 0  # of the newest version that it ever had
    checked: Time = 0.0  # when all of it was last read
    gains: GainsByPath = {}  # those that nobody has agreed to
    linked: Mapping[str, tuple[Name, ...]] = {}  # where each skill's followed links lead, by its path

    def is_ahead_of(self, path: str, last_id: int) -> bool:
        """Tell whether the history at this path once had later versions than the one with this id."""
        return self.path == path and self.last_id > last_id


def notes_file(store: Store) -> StateFile[HistoryNotes]:
    return store.state_file("history.json", HistoryNotes, HistoryNotes())


def read_notes(store: Store) -> HistoryNotes:
    return notes_file(store).load_or_empty()


def loss_marker(path: str) -> str:
    """Return the path of the file that is there until the user has accepted the loss of this history."""
    return f"{path}.lost"


def is_empty(path: str) -> bool:
    """Tell whether the history's file is missing, or has no bytes."""
    try:
        return not os.stat(path).st_size
    except OSError as failure:
        return isinstance(failure, FileNotFoundError)


def history_problems(
    store: Store, library: Library, last_recording: Iterable[Problem]
) -> tuple[Problem, ...]:
    """Return the problems that the disk shows now, and the failures that the last recording met."""
    settings, path = library.inputs.config.history, library.inputs.places.history
    if not settings.enabled:
        return ()
    failures = [problem for problem in last_recording if problem.code not in _CODES_READ_FROM_DISK]
    return (
        *(failures or _full_disk(path)),
        *_too_large(path, settings.max_size),
        *_set_aside(path),
        *_lost(store, path),
    )


def still_recorded(library: Library, warnings: Iterable[Problem]) -> list[Problem]:
    """Return the warnings whose skills are recorded, or cannot be read just now. No other could close."""
    files = {source.file for source in library.recorded_sources}
    return [
        each
        for each in warnings
        if each.subject.rpartition("#")[0] in files or within_any(each.subject, library.holds.paths)
    ]


def damaged_files(path: str) -> list[str]:
    """Return the damaged histories that were set aside next to this one."""
    folder, name = os.path.split(path)
    with suppress(OSError):
        names = (each for each in os.listdir(folder) if each.removeprefix(f"{name}.damaged-").isdecimal())
        return sorted(f"{folder}/{each}" for each in names if each.startswith(name))
    return []


def _set_aside(path: str) -> Iterator[Problem]:
    for aside in damaged_files(path):
        yield warning(
            "history-damaged",
            aside,
            f"The history was damaged, and is set aside as {tilde(aside)}. "
            "The new one has the versions that could still be read.",
            Remedy("If you miss none, remove it", Shell(f"rm {quote(tilde(aside))}")),
        )


def _lost(store: Store, path: str) -> Iterator[Problem]:
    if os.path.lexists(marker := loss_marker(path)):
        remedy = Remedy(
            "Put it back from a backup if you have one.",
            "To close this warning",
            Shell(f"rm {quote(tilde(marker))}"),
        )
    elif is_empty(path) and read_notes(store).is_ahead_of(path, 0):
        remedy = Remedy("Put it back from a backup, or start a new one", Sync())
    else:
        return
    message = (
        f"The history, {tilde(path)}, was deleted, emptied or replaced by an older one. Earlier versions are "
        "lost, and a skill that changed at that time was not checked for new capabilities."
    )
    yield warning("history-lost", path, message, remedy, drift=True)


def _too_large(path: str, max_size: int) -> Iterator[Problem]:
    with suppress(OSError):
        if (size := os.stat(path).st_size) > max_size:
            yield warning(
                "history-too-large",
                path,
                f"The history takes {size / 2**20:,.1f} MiB, which is more than `max_size`. "
                "The last version of each skill stays, and so do earlier ones that take little room.",
                "Raise `max_size` under [history], or give a large root:  history = false",
            )


def _full_disk(path: str) -> Iterator[Problem]:
    """Yield a problem if the disk is full. A recording could not even have stored that as a problem."""
    if is_disk_full(os.path.dirname(path)):
        message = f"The disk of the history, {tilde(path)}, is full, so changes to skills are not recorded."
        yield warning("history-unavailable", path, message, Remedy("Free some space.", then_sync("Then")))
