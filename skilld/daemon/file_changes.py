"""Notices changes to any file in some folders, for the history and the leak check."""

from collections.abc import Collection, Iterator, Mapping
from itertools import islice

from skilld.base.paths import nearest_of
from skilld.daemon.listener import is_covered
from skilld.daemon.polling import UNWATCHED, Poller, entries_of

_MOST_POLLED = 5000  # entries below one path
# The history leaves these out, and they are shared so rarely that the leak check's timer is enough.
_IGNORED_NAMES = UNWATCHED | {"__pycache__"}


class FileChanges:
    """Tells for which periodic commands a file has changed, from events or by polling."""

    def __init__(self) -> None:
        self._by_command: dict[str, _FollowedPaths] = {}

    @property
    def poll_period(self) -> float | None:
        """The seconds between two polls, or None if there is nothing to poll."""
        return max(filter(None, (each.poller.period for each in self._by_command.values())), default=None)

    def set_paths(self, paths: Mapping[str, Collection[str]], watched_trees: Collection[str]) -> None:
        """Follow these real paths for each command, and poll those that no recursive watch covers."""
        # A new dictionary, because watchdog's thread may be going through the old one.
        self._by_command = {command: self._by_command.get(command) or _FollowedPaths() for command in paths}
        for command, followed in self._by_command.items():
            followed.set_paths(paths[command], watched_trees)

    def record_event(self, path: str) -> bool:
        """Record a file event, on watchdog's thread. Return whether the loop must be woken for it."""
        are_first = [each.record_event(path) for each in self._by_command.values()]
        return any(are_first)

    def changed(self, poll: bool) -> list[str]:
        """Return the commands whose files have changed since the last call. Poll only if asked to."""
        return [command for command, each in self._by_command.items() if each.changed(poll)]


class _FollowedPaths:
    """The paths of one command."""

    def __init__(self) -> None:
        self._paths: Collection[str] = ()
        self._polled_paths: Collection[str] = ()
        self._has_event = False
        self.poller = Poller()

    def set_paths(self, paths: Collection[str], watched_trees: Collection[str]) -> None:
        polled = {path for path in paths if not is_covered(path, watched_trees)}
        self._paths = paths
        if polled != self._polled_paths:
            self._polled_paths = polled
            self._update_poller()

    def record_event(self, path: str) -> bool:
        """Return whether this is the first event that matters since `changed`."""
        if self._has_event or not self._is_followed(path):
            return False
        self._has_event = True
        return True

    def changed(self, poll: bool) -> bool:
        had_event, self._has_event = self._has_event, False
        if poll and self.poller.changed():
            self._update_poller()
            return True
        return had_event

    def _is_followed(self, path: str) -> bool:
        top = nearest_of(path, self._paths)
        return top is not None and _IGNORED_NAMES.isdisjoint(path.removeprefix(top).split("/"))

    def _update_poller(self) -> None:
        entries = [path for top in self._polled_paths for path in islice(_walk(top), _MOST_POLLED)]
        self.poller.set_paths(entries)


def _walk(top: str) -> Iterator[str]:
    """Yield the path, and every file and folder below it that is not ignored.

    A symlink could lead into a mount that hangs. When one is replaced, its folder's time shows that.
    """
    yield top
    for entry in entries_of(top):
        if entry.is_file(follow_symlinks=False):
            yield entry.path
        elif entry.is_dir(follow_symlinks=False) and entry.name not in _IGNORED_NAMES:
            yield from _walk(entry.path)
