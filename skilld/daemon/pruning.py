"""Keeps recursive watches out of folders that never hold a source, which watchdog has no option for."""

import functools
import os
import sys
from collections.abc import Container
from typing import AnyStr

from skilld.system.paths import path_and_parents

UNWATCHED = frozenset(("node_modules", ".git", ".venv"))


@functools.cache
def pruned_names() -> frozenset[str]:
    """Pruning needs two private methods. Should they go, no name is pruned, and a large tree is polled."""
    if sys.platform != "linux":
        return frozenset()
    from watchdog.observers.inotify import InotifyWatchGroup

    possible = all(hasattr(InotifyWatchGroup, name) for name in ("_add_all_callbacks", "_add_callback"))
    return UNWATCHED if possible else frozenset()


def prune_watches() -> None:
    """Replaces the method by which watchdog walks a tree."""
    if not pruned_names():
        return
    from watchdog.observers.inotify import InotifyWatchGroup

    names = set(map(os.fsencode, UNWATCHED))

    def add_all(self: InotifyWatchGroup, path: bytes) -> None:
        if not names.isdisjoint(path[len(self.path) :].split(b"/")):
            return
        self._add_callback(path)
        waiting = [path] if self.is_recursive else []
        while waiting:
            for entry in entries_of(waiting.pop()):
                if entry.name not in names and entry.is_dir(follow_symlinks=False):
                    self._add_callback(entry.path)
                    waiting.append(entry.path)

    InotifyWatchGroup._add_all_callbacks = add_all  # type: ignore[method-assign]


def entries_of(folder: AnyStr) -> list[os.DirEntry[AnyStr]]:
    """List a folder, or nothing if it cannot be read. `os.walk` would follow each symlink, and could hang."""
    try:
        with os.scandir(folder) as entries:
            return list(entries)
    except OSError:
        return []


def is_covered(path: str, trees: Container[str]) -> bool:
    """Whether a recursive watch on one of the trees hears what happens in this folder."""
    for step in path_and_parents(path) if trees else ():
        if step in trees:
            return True
        if step.rpartition("/")[2] in pruned_names():
            return False
    return False
