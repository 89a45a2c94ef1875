"""Changes or removes a link without ever harming a real file that has just taken its place.

Checking and then replacing leaves a gap in which a real file is lost. So the entry is first moved into a
staging folder, where nobody else acts, and inspected there. If it is not the expected link, it goes back.
"""

import os
from contextlib import suppress
from typing import Self

from skilld.system.paths import read_link
from skilld.system.renames import exchange, move

STAGE_PREFIX = ".skilld-stage-"  # a dot-folder: Claude loads links with a dot-name


class Stage:
    """A staging folder in one target. It exists only while it is needed."""

    def __init__(self, target: str) -> None:
        self._target = target
        self._folder: str | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._folder:
            with suppress(OSError):  # what could not go back stays for `recover`
                os.rmdir(self._folder)

    def _slot(self, name: str) -> str:
        """Return the path for this name in the staging folder, which is created on first use."""
        if self._folder is None:
            folder = f"{self._target}/{STAGE_PREFIX}{os.urandom(4).hex()}"
            os.mkdir(folder, 0o700)
            self._folder = folder
        return f"{self._folder}/{name}"

    def remove(self, name: str, old: str) -> bool:
        """Remove a link. Return False, with everything as it was, if it is no longer a link to `old`."""
        place, slot = f"{self._target}/{name}", self._slot(name)
        os.rename(place, slot)
        if read_link(slot) == old:
            os.unlink(slot)
            return True
        move(slot, place)
        return False

    def repoint(self, name: str, old: str, new: str) -> bool:
        """Point a link at `new`. Return False, with everything as it was, if it is not a link to `old`."""
        place, slot = f"{self._target}/{name}", self._slot(name)
        os.symlink(new, slot)
        try:
            exchanged = exchange(slot, place)
        except OSError:
            os.unlink(slot)
            raise
        if not exchanged:  # this file system cannot exchange two entries
            os.unlink(slot)
            if removed := self.remove(name, old):
                os.symlink(new, place)
            return removed
        if read_link(slot) == old:
            os.unlink(slot)
            return True
        exchange(slot, place)
        if read_link(slot) == new:
            os.unlink(slot)
        return False


def recover(stage: str) -> None:
    """Put back what an interrupted pass left staged. Any of it may be the user's."""
    target = os.path.dirname(stage)
    with suppress(OSError):
        for name in os.listdir(stage):
            with suppress(OSError):
                _put_back(f"{stage}/{name}", target, name)
        os.rmdir(stage)


def _put_back(slot: str, target: str, name: str) -> None:
    """Move a staged entry back. A real file replaces a link there, but a staged link replaces nothing."""
    place = f"{target}/{name}"
    if not os.path.islink(slot) and (text := read_link(place)) is not None:
        with Stage(target) as stage:
            stage.remove(name, text)
    try:
        move(slot, place)
    except FileExistsError:
        if os.path.islink(slot):
            os.unlink(slot)


def stranded(stage: str) -> list[str]:
    """Return the real files and folders in a staging folder. They are the user's."""
    with suppress(OSError), os.scandir(stage) as entries:
        return sorted(entry.path for entry in entries if not entry.is_symlink())
    return []
