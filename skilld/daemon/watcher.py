"""Decides how each path of the watch list is followed: by a recursive watch, a flat one, or polling."""

import errno
import os
import sys
import time
from collections import Counter, deque
from collections.abc import Callable, Collection

from skilld.base.paths import nearest_of, tilde, within, within_any
from skilld.base.problems import Problem, reason, warning
from skilld.daemon.listener import Listener, PathEvent, WatchSpec, is_covered
from skilld.daemon.polling import FileChanges, Poller, has_more_folders
from skilld.daemon.settling import Restless
from skilld.daemon.watch_list import WatchList
from skilld.daemon.watchdog_internals import pruned_names
from skilld.skills import COPY_MARKER, SKILL_FILE

_MOST_FLAT_WATCHES = 96  # each watch costs a thread
# A tree is too large for a recursive watch if it has more folders than the first number, plus the second
# for each skill and category in it.
_BASE_FOLDER_LIMIT = 900
_FOLDERS_PER_SKILL = 4
_NEW_FOLDERS_BEFORE_RECOUNT = 100
# On macOS a watch has no cost per folder, and a flat one misses folders that are added or removed.
_ALWAYS_RECURSIVE = sys.platform == "darwin"
_LIMIT_REMEDY = (
    "Close other programs that watch many folders."
    if sys.platform == "darwin"
    else "Raise fs.inotify.max_user_watches or fs.inotify.max_user_instances."
)


class Watcher:
    """Follows a watch list. It requests a pass for a change that needs one, and wakes the loop for others."""

    def __init__(self, request_pass: Callable[[], None], wake: Callable[[], None]) -> None:
        self._request_pass = request_pass
        self._wake = wake
        self._listener = Listener(self._on_event, self._on_lost_track)
        self.watch_list = WatchList()
        self._too_large: dict[str, bool] = {}  # for each tree that has been counted
        self._new_folders: Counter[str] = Counter()  # in each tree, since it was counted
        self._limit_error: OSError | None = None  # why the kernel gives no more watches
        self._watches: dict[str, WatchSpec] = {}
        self._chosen_for: tuple[object, ...] = ()  # all that the choice of `_watches` depended on
        self._changed: deque[str | None] = deque()  # the paths that asked for a pass; None stands for any
        self._restless = Restless()
        self.files = FileChanges()
        self.poller = Poller()
        self.polled: tuple[str, ...] = ()  # for `status`: what is polled although there are events, and why

    def _on_event(self, event: PathEvent) -> None:
        """Handle a file event. This runs on watchdog's thread."""
        watch_list = self.watch_list
        if watch_list.needs_pass(event.path, event.content_only):
            is_far_reaching = event.path in watch_list.entries or event.path in watch_list.categories
            self._changed.append(None if is_far_reaching else event.path)
            if is_far_reaching or not self._may_wait(event):
                self._request_pass()
            elif len(self._changed) == 1:
                self._wake()
        if self.files.record_event(event.path):
            self._wake()
        if event.new_folder and (tree := nearest_of(event.path, watch_list.trees)):
            self._new_folders[tree] += 1
            if self._new_folders[tree] == _NEW_FOLDERS_BEFORE_RECOUNT:
                self._request_pass()

    def _may_wait(self, event: PathEvent) -> bool:
        """Tell whether this is a write to a restless file, or may be the renewal of its copy."""
        if event.content_only:
            return self._restless.note_write(event.path, time.monotonic())
        if not self.is_restless or os.path.dirname(event.path) not in self.watch_list.targets:
            return False
        return not os.path.islink(event.path) and os.path.exists(f"{event.path}/{COPY_MARKER}")

    @property
    def is_restless(self) -> bool:
        return self._restless.has_any(time.monotonic())

    @property
    def has_changes(self) -> bool:
        return bool(self._changed)

    def _on_lost_track(self) -> None:
        self._changed.append(None)
        self._request_pass()

    def take_changed(self) -> set[str] | None:
        """Return the paths that have asked for a pass since the last call. None stands for any."""
        changed = {self._changed.popleft() for _ in range(len(self._changed))}
        return None if None in changed else set(filter(None, changed))

    def try_again(self) -> None:
        """Make the next `follow` try to watch what was refused or was too large."""
        self._limit_error = None
        self._too_large = {tree: large for tree, large in self._too_large.items() if not large}

    def follow(self, watch_list: WatchList, events: bool) -> bool:
        """Follow this list from now on. Without `events`, poll all of it.

        Return whether something is newly covered. It may have changed just before, so a pass is then due.
        """
        if watch_list != self.watch_list:  # otherwise keep the old object, which is quicker to compare
            self.watch_list = watch_list
        if self._listener.limit_reached:
            self._listener.limit_reached = False
            self._limit_error = OSError(errno.ENOSPC, "inotify watch limit reached")
        events = events and self._limit_error is None
        if events:
            self._measure_trees()
        chosen_for = (self.watch_list, events, dict(self._too_large))
        changed = chosen_for != self._chosen_for
        if changed:
            self._chosen_for = chosen_for
            self._watches = self._choose_watches() if events else {}
            self._poll_the_rest(events)
        if not events:
            self._listener.close()
            return changed
        added, failures = self._listener.set_watches(self._watches, self.watch_list.entries)
        self._limit_error = next(filter(_is_limit_error, failures.values()), None)
        if self._limit_error:
            return self.follow(watch_list, events=False)
        return added or changed

    def _measure_trees(self) -> None:
        """Find the trees that are so large that a recursive watch would use up the user's kernel watches."""
        trees = self.watch_list.trees
        self._too_large = {tree: large for tree, large in self._too_large.items() if tree in trees}
        for tree in trees:
            if tree not in self._too_large or self._new_folders[tree] >= _NEW_FOLDERS_BEFORE_RECOUNT:
                self._new_folders[tree] = 0
                try:
                    self._too_large[tree] = self._is_too_large(tree)
                except OSError:  # it may have moved during the count, so count again next time
                    self._too_large.setdefault(tree, True)
                    self._new_folders[tree] = _NEW_FOLDERS_BEFORE_RECOUNT

    def _is_too_large(self, tree: str) -> bool:
        if _ALWAYS_RECURSIVE:
            return False
        folders = (*self.watch_list.skills, *self.watch_list.categories)
        scanned = sum(within(folder, tree) for folder in folders)
        return has_more_folders(tree, _BASE_FOLDER_LIMIT + _FOLDERS_PER_SKILL * scanned, pruned_names())

    def _choose_watches(self) -> dict[str, WatchSpec]:
        """Return a recursive watch for each tree that is small enough, and flat ones for other folders."""
        watch_list = self.watch_list
        recursive = {
            path: WatchSpec(recursive=True, version=tree.unread)
            for path, tree in watch_list.trees.items()
            if not self._too_large[path]
        }
        if _ALWAYS_RECURSIVE:
            return recursive | dict.fromkeys(watch_list.targets, WatchSpec(recursive=True))
        # The most needed come first. The skills of a tree that is too large are many, and are all polled.
        flat = [
            *sorted(watch_list.targets),
            *sorted(tree for tree in watch_list.trees if tree not in recursive),
            *sorted(_parents(watch_list.entries), key=len),
            *sorted(watch_list.categories, key=len),
            *sorted(skill for skill in watch_list.skills if not is_covered(skill, watch_list.trees)),
        ]
        uncovered = [path for path in dict.fromkeys(flat) if not is_covered(path, recursive)]
        return recursive | dict.fromkeys(uncovered[:_MOST_FLAT_WATCHES], WatchSpec(recursive=False))

    def _poll_the_rest(self, events: bool) -> None:
        """Give the pollers each path that the chosen watches do not cover."""
        watch_list = self.watch_list
        trees = {path for path, spec in self._watches.items() if spec.recursive}

        def uncovered(paths: Collection[str]) -> set[str]:
            return {path for path in paths if not is_covered(path, trees)}

        def unwatched(folders: Collection[str]) -> set[str]:
            return uncovered(folders).difference(self._watches)

        all_files = watch_list.all_files
        self.files.set_paths(all_files, {command: uncovered(paths) for command, paths in all_files.items()})
        skills, categories = unwatched(watch_list.skills), unwatched(watch_list.categories)
        skill_files = {f"{folder}/{SKILL_FILE}" for folder in skills | categories}
        unwatched_parents = unwatched(_parents(watch_list.entries))
        entries = {path for path in watch_list.last_entries if os.path.dirname(path) in unwatched_parents}
        copied = uncovered(watch_list.copied)
        self.poller.set_paths(unwatched(watch_list.targets) | categories | skill_files | entries | copied)
        self.polled = self._reasons_for_polling(skills) if events else ()

    def _reasons_for_polling(self, polled_skills: Collection[str]) -> tuple[str, ...]:
        large_trees = [tree for tree, large in self._too_large.items() if large]
        names = [self.watch_list.trees[tree].name for tree in large_trees]
        reasons = [f"{name} holds too many folders, so edits in it are polled" for name in names]
        if linked := [skill for skill in polled_skills if not within_any(skill, large_trees)]:
            reasons.append(f"{len(linked):,} symlinked skills, such as {tilde(min(linked))}, are polled")
        return tuple(reasons)

    @property
    def problems(self) -> list[Problem]:
        if self._limit_error is None:
            return []
        message = f"The system gives no more file watches ({reason(self._limit_error)}), so the daemon polls."
        return [warning("watch-degraded", "watcher", message, f"{_LIMIT_REMEDY} The daemon tries again.")]

    def close(self) -> None:
        self._listener.close()


def _parents(paths: frozenset[str]) -> set[str]:
    return {os.path.dirname(path) for path in paths}


def _is_limit_error(failure: OSError) -> bool:
    """Tell whether a watch failed because of a limit of the system.

    The other failures mean that the folder has just gone or cannot be read, which a pass reports.
    """
    return failure.errno not in (errno.ENOENT, errno.ENOTDIR, errno.EACCES, errno.ELOOP)
