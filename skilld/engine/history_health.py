"""Tells what is wrong with the history, without opening it, so that `status` stays quick."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress

from skilld.problems import Problem, warning
from skilld.reconcile.survey import Survey
from skilld.system.paths import tilde, within_any
from skilld.text import quote

HISTORY = "history"  # the owner of the problems that a recording finds
GAINS = "gains"  # the owner of the warnings that a skill has gained a capability
_CODES_READ_FROM_DISK = ("history-damaged", "history-too-large")
_LEAST_FREE_BYTES = 256 << 10


def history_problems(survey: Survey, last_recording: Iterable[Problem]) -> tuple[Problem, ...]:
    """Return the problems that the disk shows now, and the failures that the last recording met."""
    settings, path = survey.inputs.config.history, survey.inputs.places.history
    if not settings.enabled:
        return ()
    failures = [problem for problem in last_recording if problem.code not in _CODES_READ_FROM_DISK]
    return (*(failures or _full_disk(path)), *_too_large(path, settings.max_size), *_set_aside(path))


def still_recorded(survey: Survey, warnings: Iterable[Problem]) -> list[Problem]:
    """Return the warnings whose skills are recorded, or cannot be read just now. No other could close."""
    files = {source.file for source in survey.recorded_sources}
    return [
        each
        for each in warnings
        if each.subject.rpartition("#")[0] in files or within_any(each.subject, survey.holds.paths)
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
            f"If you miss none, remove it:  rm {quote(tilde(aside))}",
        )


def _too_large(path: str, max_size: int) -> Iterator[Problem]:
    with suppress(OSError):
        if (size := os.stat(path).st_size) > max_size:
            yield warning(
                "history-too-large",
                path,
                f"The history takes {size / 2**20:,.1f} MiB, which is more than `max_size`. "
                "A recording removes all but the last version of each skill to make it fit.",
                "Raise `max_size` under [history], or give a large root:  history = false",
            )


def _full_disk(path: str) -> Iterator[Problem]:
    """Yield a problem if the disk is full. A recording could not even have stored that as a problem."""
    with suppress(OSError):
        disk = os.statvfs(os.path.dirname(path))
        free_blocks = disk.f_bfree if os.geteuid() == 0 else disk.f_bavail
        lacks_bytes = disk.f_blocks and free_blocks * disk.f_frsize < _LEAST_FREE_BYTES
        if lacks_bytes or (disk.f_files and not disk.f_ffree):
            message = (
                f"The disk of the history, {tilde(path)}, is full, so changes to skills are not recorded."
            )
            yield warning("history-unavailable", path, message, "Free some space. Then:  skilld sync")
