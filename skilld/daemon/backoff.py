"""Notices when something keeps undoing the daemon's work, so that the two do not fight for ever."""

from collections.abc import Iterable
from typing import NamedTuple

from skilld.reconcile.plan import Action, Change

WINDOW = 60.0
UNDOINGS = 5
LONGEST_TRUCE = 3600.0


class _Front(NamedTuple):
    text: str | None  # what the daemon makes of the link; None when it removes it
    repairs: tuple[float, ...]
    truce: float = 0.0  # the length of the last one
    until: float = 0.0


class Backoff:
    def __init__(self) -> None:
        self._fronts: dict[str, _Front] = {}

    def contested(self, now: float) -> dict[str, str | None]:
        """The links to leave alone if they have been undone again."""
        return {
            path: front.text
            for path, front in self._fronts.items()
            if now < front.until or len(_recent(front, now)) >= UNDOINGS - 1
        }

    def next_end(self, now: float) -> float | None:
        """How long until a truce ends."""
        return min((front.until - now for front in self._fronts.values() if front.until > now), default=None)

    def note(self, changes: Iterable[Change], left_alone: Iterable[str], now: float) -> None:
        for change in changes:
            front = self._fronts.pop(change.path, None)
            if change.drift or change.action is Action.REMOVED:
                front = front if front and front.text == change.new else _Front(change.new, ())
                self._fronts[change.path] = front._replace(repairs=(*_recent(front, now), now))
        for path in left_alone:
            if (front := self._fronts.get(path)) and front.until <= now:
                truce = min(2 * front.truce or WINDOW, LONGEST_TRUCE)
                self._fronts[path] = _Front(front.text, (), truce, now + truce)
        self._fronts = {
            path: front
            for path, front in self._fronts.items()
            if _recent(front, now) or (front.until and now < front.until + WINDOW)
        }


def _recent(front: _Front, now: float) -> tuple[float, ...]:
    return tuple(moment for moment in front.repairs if now - moment < WINDOW)
