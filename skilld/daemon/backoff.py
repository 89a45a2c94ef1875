"""Stops repairing a link for a while when another program keeps undoing the repair."""

from collections.abc import Iterable
from typing import NamedTuple

from skilld.reconcile.plan import Action, Change

# A link that is undone this many times within this many seconds is contested.
_UNDO_LIMIT = 5
_WINDOW = 60.0
_FIRST_DELAY = 60.0
_LONGEST_DELAY = 3600.0


class _LinkHistory(NamedTuple):
    """What the daemon has lately done to one link."""

    text: str | None  # where the daemon points the link, or None if it removes the link
    repairs: tuple[float, ...] = ()  # when it did so
    delay: float = 0.0  # for how long it last left the link alone
    retry_at: float = 0.0

    def recent_repairs(self, now: float) -> tuple[float, ...]:
        return tuple(moment for moment in self.repairs if now - moment < _WINDOW)

    def still_matters(self, now: float) -> bool:
        """Tell whether the link was repaired lately, or may still need a longer delay than its last."""
        return bool(self.recent_repairs(now)) or (self.delay > 0 and now < self.retry_at + _WINDOW)


class Backoff:
    """Counts the repairs of each link, and doubles the delay each time that the link is contested."""

    def __init__(self) -> None:
        self._histories: dict[str, _LinkHistory] = {}  # by the link's path

    def contested(self, now: float) -> dict[str, str | None]:
        """Return the links to leave alone if they have been undone again, each with its wanted text."""
        return {
            path: history.text
            for path, history in self._histories.items()
            if now < history.retry_at or len(history.recent_repairs(now)) >= _UNDO_LIMIT - 1
        }

    def until_next_retry(self, now: float) -> float | None:
        """Return the seconds until a contested link may be repaired again, or None if none is waiting."""
        waits = [each.retry_at - now for each in self._histories.values() if each.retry_at > now]
        return min(waits, default=None)

    def record(self, changes: Iterable[Change], left_alone: Iterable[str], now: float) -> None:
        """Record the changes that a pass made, and the contested links that it left alone."""
        for change in changes:
            history = self._histories.pop(change.path, None)
            if change.drift or change.action is Action.REMOVED:
                if history is None or history.text != change.new:
                    history = _LinkHistory(change.new)
                self._histories[change.path] = history._replace(repairs=(*history.recent_repairs(now), now))
        for path in left_alone:
            history = self._histories.get(path)
            if history and history.retry_at <= now:
                delay = min(2 * history.delay, _LONGEST_DELAY) if history.delay else _FIRST_DELAY
                self._histories[path] = _LinkHistory(history.text, delay=delay, retry_at=now + delay)
        self._histories = {path: each for path, each in self._histories.items() if each.still_matters(now)}
