"""Decides how each path of interest is watched: by one recursive watch, a flat one, or polling."""

import errno
import os
import sys
from collections import Counter
from collections.abc import Callable, Collection
from contextlib import suppress

from skilld.catalog import SKILL_FILE
from skilld.daemon.listener import Listener, Notice, Want
from skilld.daemon.poller import Poller
from skilld.daemon.pruning import is_covered, pruned_names
from skilld.daemon.shared import SharedFiles
from skilld.daemon.watch_list import WatchList
from skilld.problems import Problem, reason, warning
from skilld.system.paths import path_and_parents, tilde, within, within_any

MOST_FLAT = 96  # each watch costs a thread
_SPARE_FOLDERS = 900  # a root may have this many folders, and four for each that the scan enters
_RECOUNT_AFTER = 100  # new folders
_RETRY_AFTER = 10  # rescans
# FSEvents has no cost per folder, and its flat watches miss folders that come and go.
_ALWAYS_RECURSIVE = sys.platform == "darwin"


class Watcher:
    def __init__(self, ring: Callable[[], None], wake: Callable[[], None]) -> None:
        self._ring = ring
        self._wake = wake
        self.shared = SharedFiles()
        self._listener = Listener(self._heard, ring)
        self._interest = WatchList()
        self._heavy: dict[str, bool] = {}  # for each tree that has been counted
        self._growth: Counter[str] = Counter()
        self._refused: OSError | None = None  # why the kernel gives no more watches
        self._rescans = 0
        self._arrangement: tuple[object, ...] = ()
        self._wanted: dict[str, Want] = {}
        self.poller = Poller()
        self.polled: tuple[str, ...] = ()  # for status: what is polled in spite of events, and why

    def _heard(self, notice: Notice) -> None:
        """On watchdog's thread."""
        interest = self._interest
        if interest.matters(notice.path, notice.content_only):
            self._ring()
        if self.shared.heard(notice.path):
            self._wake()
        if notice.new_folder and (
            tree := next((s for s in path_and_parents(notice.path) if s in interest.trees), None)
        ):
            self._growth[tree] += 1
            if self._growth[tree] == _RECOUNT_AFTER:
                self._ring()

    def rescanned(self) -> None:
        """Now and then, try again what has failed or was too large."""
        self._rescans += 1
        if self._rescans % _RETRY_AFTER == 0:
            self._refused = None
            self._heavy = {tree: heavy for tree, heavy in self._heavy.items() if not heavy}

    def follow(self, interest: WatchList, events: bool) -> bool:
        """Returns whether something new is covered, which may have changed before it was."""
        widened = interest != self._interest
        if widened:
            self._interest = interest
        if self._listener.exhausted:
            self._refused, self._listener.exhausted = (
                OSError(errno.ENOSPC, "inotify watch limit reached"),
                False,
            )
        events = events and self._refused is None
        if events:
            self._weigh()
        arrangement = (self._interest, events, dict(self._heavy))
        if arrangement != self._arrangement:
            self._arrangement, widened = arrangement, True
            self._wanted = self._choose() if events else {}
            self._poll_the_rest(events)
        if not events:
            self._listener.close()
            return widened
        added, failures = self._listener.arrange(self._wanted, self._interest.points)
        self._refused = next((each for each in failures.values() if _is_a_limit(each)), None)
        return self.follow(interest, events) if self._refused else added or widened

    def _weigh(self) -> None:
        """A huge tree that is not pruned would use up the user's kernel watches."""
        interest = self._interest
        self._heavy = {tree: heavy for tree, heavy in self._heavy.items() if tree in interest.trees}
        for tree in interest.trees:
            if tree not in self._heavy or self._growth[tree] >= _RECOUNT_AFTER:
                self._growth[tree] = 0
                scanned = sum(within(folder, tree) for folder in (*interest.skills, *interest.categories))
                try:
                    heavy = not _ALWAYS_RECURSIVE and _has_more_folders(tree, _SPARE_FOLDERS + 4 * scanned)
                except OSError:  # as when it moved during the count, which then proves nothing
                    heavy, self._growth[tree] = self._heavy.get(tree, True), _RECOUNT_AFTER
                self._heavy[tree] = heavy

    def _choose(self) -> dict[str, Want]:
        interest = self._interest
        wanted = {
            tree: Want(True, each.unread) for tree, each in interest.trees.items() if not self._heavy[tree]
        }
        if _ALWAYS_RECURSIVE:
            return wanted | {target: Want(True) for target in interest.targets}
        trees = set(wanted)
        # Most needed first. A heavy root's skills are many, and all polled.
        flat = [
            *sorted(interest.targets),
            *sorted(tree for tree in interest.trees if tree not in trees),
            *sorted({os.path.dirname(point) for point in interest.points}, key=len),
            *sorted(interest.categories, key=len),
            *sorted(skill for skill in interest.skills if not is_covered(skill, interest.trees)),
        ]
        uncovered = [path for path in dict.fromkeys(flat) if not is_covered(path, trees)]
        return wanted | dict.fromkeys(uncovered[:MOST_FLAT], Want(False))

    def _poll_the_rest(self, events: bool) -> None:
        interest = self._interest
        trees = {path for path, want in self._wanted.items() if want.recursive}
        self.shared.follow(interest.shared, trees)

        def unwatched(folders: Collection[str]) -> list[str]:
            return [path for path in folders if path not in self._wanted and not is_covered(path, trees)]

        skills = unwatched(interest.skills)
        lone = set(unwatched({os.path.dirname(point) for point in interest.points}))
        self.poller.cover(
            {
                *unwatched(interest.targets | interest.categories),
                *(f"{folder}/{SKILL_FILE}" for folder in (*skills, *unwatched(interest.categories))),
                # A folder on the way shows in the paths below it. Its own time changes far too often.
                *(
                    point
                    for point in interest.points - _parents(interest.points)
                    if os.path.dirname(point) in lone
                ),
            }
        )
        heavy = [tree for tree, is_heavy in self._heavy.items() if is_heavy and events]
        notes = [
            f"{interest.trees[tree].name} holds too many folders, so edits in it are polled" for tree in heavy
        ]
        if events and (linked := [skill for skill in skills if not within_any(skill, heavy)]):
            notes.append(f"{len(linked):,} symlinked skills, such as {tilde(min(linked))}, are polled")
        self.polled = tuple(notes)

    @property
    def problems(self) -> list[Problem]:
        if self._refused is None:
            return []
        return [
            warning(
                "watch-degraded",
                "watcher",
                f"The system gives no more file watches ({reason(self._refused)}), so the daemon polls.",
                "Raise fs.inotify.max_user_watches or fs.inotify.max_user_instances. The daemon tries again.",
            )
        ]

    def close(self) -> None:
        self._listener.close()


def _parents(paths: frozenset[str]) -> set[str]:
    return {os.path.dirname(path) for path in paths}


def _is_a_limit(failure: OSError) -> bool:
    """Any other failure means that the folder has just gone or is closed to us, which a pass reports."""
    return failure.errno not in (errno.ENOENT, errno.ENOTDIR, errno.EACCES, errno.ELOOP)


def _has_more_folders(top: str, most: int) -> bool:
    waiting = [top]
    while waiting:
        with suppress(PermissionError, NotADirectoryError), os.scandir(waiting.pop()) as entries:
            for entry in entries:
                if entry.is_dir(follow_symlinks=False) and entry.name not in pruned_names():
                    waiting.append(entry.path)
                    most -= 1
                    if most < 0:
                        return True
    return False
