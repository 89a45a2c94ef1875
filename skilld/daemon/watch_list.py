"""Which changes on disk could alter the next pass."""

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from skilld.catalog import SKILL_FILE
from skilld.checks.model import Schedule
from skilld.engine.store import Store
from skilld.reconcile.survey import Survey
from skilld.system.paths import LOCK_FILE, RealPathCache, home, path_and_parents, tilde, within


class Tree(NamedTuple):
    """A root, or another shared folder, that can be read."""

    name: str
    unread: frozenset[str]


class WatchList(NamedTuple):
    """All paths are real ones."""

    trees: Mapping[str, Tree] = {}
    targets: frozenset[str] = frozenset()  # any entry matters, as in the categories
    categories: frozenset[str] = frozenset()
    skills: frozenset[str] = frozenset()  # only the SKILL.md matters
    points: frozenset[str] = frozenset()  # single entries: the inputs, and each step on the way to them
    shared: frozenset[str] = frozenset()  # for the leak check

    def matters(self, path: str, content_only: bool) -> bool:
        if path in self.points:
            return True
        folder, _, name = path.rpartition("/")
        if name == SKILL_FILE:
            return folder in self.skills or folder in self.categories
        return not content_only and name[:1] != "." and (folder in self.categories or folder in self.targets)


def input_points(store: Store) -> list[str]:
    return [store.places.config, store.places.policy, store.recorded.path, store.connections.path]


def interest_in(store: Store, survey: Survey | None, schedules: Sequence[Schedule]) -> WatchList:
    if survey is None:
        return WatchList(points=_with_approaches(input_points(store)))
    checked = [path for schedule in schedules for path in schedule.watched]
    checked = [path for path in checked if not survey.mounts.hung_on_way_to(path)]
    roots = [scan.root for scan in survey.scans if not scan.hangs]
    shared = frozenset(map(os.path.realpath, checked))
    return WatchList(
        shared=shared,
        trees={path: Tree(tilde(path), frozenset()) for path in shared if os.path.isdir(path)}
        | {
            scan.real: Tree(f"root {scan.root.name}", scan.unread)
            for scan in survey.scans
            if not scan.failure
        },
        targets=frozenset(
            real for real, listing in survey.listings.items() if not (listing.missing or listing.failure)
        )
        | survey.contribution.listed,
        categories=frozenset(folder for scan in survey.scans for folder in scan.categories),
        skills=frozenset(source.real for scan in survey.scans for source in scan.sources),
        points=_with_approaches(
            [
                *input_points(store),
                survey.inputs.places.config,
                survey.inputs.places.policy,
                *checked,
                *survey.contribution.watched,
                *(path for schedule in schedules for path in schedule.inputs),
                *(root.path for root in roots),
                *(f"{root.path}/{LOCK_FILE}" for root in roots if root.managed),
                *(folder.path for folder in survey.routes.folders.values()),
            ]
        ).union(*(scan.beyond for scan in survey.scans)),
    )


def _with_approaches(paths: Iterable[str]) -> frozenset[str]:
    """Each path, the symlinks on its way, and the folders above those.

    A watch says nothing when a folder above it is renamed, so each of those is an entry to watch too.
    In the home that goes up to the home. Elsewhere folders such as /tmp are too busy, so it goes up to
    the first one that exists.
    """
    top = os.path.realpath(home())
    points: set[str] = set()
    for real, via_links in map(RealPathCache().of, paths):
        for place in (real, *via_links):
            for step in () if within(top, place) else path_and_parents(place):
                if step in points:
                    break
                points.add(step)
                parent = step.rpartition("/")[0] or "/"
                if parent == top or (not within(step, top) and os.path.isdir(parent)):
                    break
    return frozenset(points)
