"""Keeps recursive watches out of folders that never hold a source, which watchdog has no option for."""

import functools
import os
import sys
from collections.abc import Container

from skilld.paths import lineage

_NAMES = frozenset(("node_modules", ".git", ".venv"))


@functools.cache
def pruned_names() -> frozenset[str]:
    """It replaces a private method. Should that go, no name is pruned, and a large tree is polled instead."""
    if sys.platform != "linux":
        return frozenset()
    from watchdog.observers.inotify import InotifyWatchGroup

    if not all(hasattr(InotifyWatchGroup, name) for name in ("_add_all_callbacks", "_add_callback")):
        return frozenset()
    names = set(map(os.fsencode, _NAMES))

    def add_all(self: InotifyWatchGroup, path: bytes) -> None:
        if not names.isdisjoint(path[len(self.path) :].split(b"/")):
            return
        self._add_callback(path)
        for folder, folders, _ in os.walk(path) if self.is_recursive else ():
            paths = {name: os.path.join(folder, name) for name in folders if name not in names}
            folders[:] = (name for name, each in paths.items() if not os.path.islink(each))
            for name in folders:
                self._add_callback(paths[name])

    InotifyWatchGroup._add_all_callbacks = add_all  # type: ignore[method-assign]
    return _NAMES


def is_covered(path: str, trees: Container[str]) -> bool:
    """Whether a recursive watch on one of the trees hears what happens in this folder."""
    for step in lineage(path) if trees else ():
        if step in trees:
            return True
        if step.rpartition("/")[2] in pruned_names():
            return False
    return False
