"""The timers of the daemon's loop."""

import time


class Timers:
    """Named deadlines on the monotonic clock, which a changed date does not move."""

    def __init__(self) -> None:
        self._deadlines: dict[str, float] = {}
        self._periods: dict[str, float] = {}

    def every(self, name: str, period: float | None) -> None:
        """Make a timer repeat, or stop it if the period is None. An unchanged period keeps its deadline."""
        if period == self._periods.get(name):
            return
        if period is None:
            del self._periods[name], self._deadlines[name]
        else:
            self._periods[name] = period
            self.soon(name, period)

    def soon(self, name: str, delay: float) -> None:
        """Make a timer due after this many seconds, unless it is due earlier already."""
        deadline = time.monotonic() + delay
        self._deadlines[name] = min(deadline, self._deadlines.get(name, deadline))

    def until_next(self) -> float:
        """Return the seconds until the next timer is due."""
        return min(self._deadlines.values(), default=time.monotonic() + 3600) - time.monotonic()

    def due(self) -> set[str]:
        """Return the names of the timers that are due, and restart those that repeat."""
        now = time.monotonic()
        names = {name for name, deadline in self._deadlines.items() if deadline <= now}
        for name in names:
            del self._deadlines[name]
            if name in self._periods:
                self.soon(name, self._periods[name])
        return names
