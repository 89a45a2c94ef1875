"""Changes or removes a link or a copy without ever harming a real file that has just taken its place.

Checking and then replacing leaves a gap in which a real file, or an edit, is lost. So the entry is first
moved into a staging folder, where nobody else acts, and inspected. If it is not as expected, it goes back.
"""

import errno
import os
import stat
from contextlib import ExitStack, suppress
from typing import Self

from skilld.base import locks
from skilld.base.files import exchange, move
from skilld.base.paths import read_link
from skilld.links.copies import Marker, NewCopy, read_marker

STAGE_PREFIX = ".skilld-stage-"  # a dot-folder: Claude loads links with a dot-name
# In a staging folder, what is half written or half deleted has such a name. No skill's starts with a dot.
_SCRAP_PREFIX = ".scrap-"
_RESERVATION = f"{_SCRAP_PREFIX}lock"

Occupant = str | Marker  # a link with this text, or an unedited copy with this marker
Newcomer = str | NewCopy  # the text of a link to make, or a copy to make


class Stage:
    """A staging folder in one target. It exists only while it is needed."""

    def __init__(self, target: str) -> None:
        self._target = target
        self._folder: str | None = None
        self._reservation: ExitStack | None = None
        self._drafts: dict[tuple[str, str], tuple[str, Marker]] = {}  # by name and source

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._folder and not self._reservation:
            with suppress(OSError):  # what could not go back stays for `recover`
                os.rmdir(self._folder)

    def reserve(self) -> None:
        """Keep other passes out of this folder, and put off all deleting, until `release`.

        Large copies can then be written and deleted in it without the lock, which the caller holds now.
        """
        reservation = ExitStack()
        reservation.enter_context(locks.hold(self._slot(_RESERVATION), 1))
        self._reservation = reservation

    def release(self) -> None:
        """Delete the scrap and the unused drafts."""
        if self._reservation and self._folder:
            with self._reservation, suppress(OSError):
                names = {name for name in os.listdir(self._folder) if name.startswith(_SCRAP_PREFIX)}
                for name in (*names - {_RESERVATION}, _RESERVATION):
                    _erase(self._slot(name))
                os.rmdir(self._folder)

    def draft(self, name: str, new: NewCopy) -> None:
        """Write a copy for a later `create` or `repoint`. It gets its name only once it is whole."""
        from skilld.links.copies.contents import write_copy

        draft = _scrap_beside(self._slot(name))
        try:
            self._drafts[name, new.source] = draft, write_copy(new, name, draft)
        except BaseException:
            _erase(draft)
            raise

    def _make(self, name: str, new: Newcomer) -> Occupant:
        """Make a link or a copy in its slot."""
        if isinstance(new, str):
            os.symlink(new, self._slot(name))
            return new
        if (name, new.source) not in self._drafts:
            self.draft(name, new)
        draft, marker = self._drafts.pop((name, new.source))
        os.rename(draft, self._slot(name))
        return marker

    def _discard(self, slot: str) -> None:
        _discard(slot, may_wait=bool(self._reservation))

    def _slot(self, name: str) -> str:
        """Return the path for this name in the staging folder, which is created on first use."""
        if self._folder is None:
            folder = f"{self._target}/{STAGE_PREFIX}{os.urandom(4).hex()}"
            os.mkdir(folder, 0o700)
            self._folder = folder
        return f"{self._folder}/{name}"

    def create(self, name: str, new: Newcomer) -> None:
        """Make a link or a whole copy. Raise FileExistsError if anything has that name."""
        place = f"{self._target}/{name}"
        if isinstance(new, str):
            os.symlink(new, place)
        elif os.path.lexists(place):  # in another spelling, perhaps, so that every pass would copy in vain
            raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST), place)
        else:
            self._make(name, new)
            try:
                move(self._slot(name), place)
            except OSError:
                self._discard(self._slot(name))
                raise

    def remove(self, name: str, old: Occupant) -> bool:
        """Remove a link or a copy. Return False, with everything as it was, if it is no longer `old`."""
        place, slot = f"{self._target}/{name}", self._slot(name)
        os.rename(place, slot)
        if _is(slot, old):
            self._discard(slot)
            return True
        move(slot, place)
        return False

    def repoint(self, name: str, old: Occupant, new: Newcomer) -> bool:
        """Put `new` in the place of `old`. Return False, with everything as it was, if that is not there."""
        place, slot = f"{self._target}/{name}", self._slot(name)
        made = self._make(name, new)
        try:
            exchanged = exchange(slot, place)
        except OSError:
            self._discard(slot)
            raise
        if not exchanged:  # this file system cannot exchange two entries
            return self._remove_and_move_in(name, old)
        if _is(slot, old):
            self._discard(slot)
            return True
        exchange(slot, place)
        if _is(slot, made):
            self._discard(slot)
        return False

    def _remove_and_move_in(self, name: str, old: Occupant) -> bool:
        """Replace `old` by what is in its slot, in two steps."""
        waiting = _scrap_beside(self._slot(name))
        os.rename(self._slot(name), waiting)
        try:
            if removed := self.remove(name, old):
                move(waiting, f"{self._target}/{name}")
        finally:
            _erase(waiting)
        return removed


def is_reserved(stage: str) -> bool:
    """Tell whether a running process still uses this staging folder."""
    return locks.is_held(f"{stage}/{_RESERVATION}")


def _is(path: str, expected: Occupant) -> bool:
    if isinstance(expected, str):
        return read_link(path) == expected
    from skilld.links.copies.hashing import is_unedited

    return is_unedited(path, expected)


def _replaceable(path: str) -> Occupant | None:
    """Return what is at the path if that is a link or an unedited copy, and so holds nobody's work."""
    occupant = read_link(path) or read_marker(path)
    return occupant if occupant and _is(path, occupant) else None


def _scrap_beside(slot: str) -> str:
    return f"{os.path.dirname(slot)}/{_SCRAP_PREFIX}{os.urandom(4).hex()}"


def _discard(slot: str, may_wait: bool = False) -> None:
    """Delete a staged link or copy. A copy is renamed first, as half of one would pass for an edited one."""
    if os.path.islink(slot):
        os.unlink(slot)
    else:
        os.rename(slot, scrap := _scrap_beside(slot))
        if not may_wait:
            _erase(scrap)


def _erase(scrap: str) -> None:
    """Delete scrap, if there is any. What cannot be deleted waits for `recover`."""
    import shutil  # slow to import, and a pass with nothing to do erases nothing

    with suppress(OSError, RecursionError):
        if stat.S_ISDIR(os.lstat(scrap).st_mode):
            shutil.rmtree(scrap)  # which follows no symlink, not even one that appears meanwhile
        else:
            os.unlink(scrap)


def recover(stage: str) -> None:
    """Put back what an interrupted pass left staged. Any of it but the scrap may be the user's."""
    target = os.path.dirname(stage)
    with suppress(OSError):
        for name in os.listdir(stage):
            with suppress(OSError):
                if name.startswith(_SCRAP_PREFIX):
                    _erase(f"{stage}/{name}")
                else:
                    _put_back(f"{stage}/{name}", target, name)
        os.rmdir(stage)


def _put_back(slot: str, target: str, name: str) -> None:
    """Move a staged entry back. Only somebody's work replaces a link or an unedited copy there."""
    place = f"{target}/{name}"
    is_somebodys = _replaceable(slot) is None
    if is_somebodys and (occupant := _replaceable(place)):
        with Stage(target) as stage:
            stage.remove(name, occupant)
    try:
        move(slot, place)
    except FileExistsError:
        if not is_somebodys:
            _discard(slot)


def stranded(stage: str) -> list[str]:
    """Return the files and folders in a staging folder that are the user's."""
    with suppress(OSError):
        paths = (f"{stage}/{name}" for name in os.listdir(stage) if not name.startswith(_SCRAP_PREFIX))
        return sorted(path for path in paths if not _replaceable(path) and os.path.lexists(path))
    return []
