"""Lists the paths at which a change could alter the next pass or a check."""

import os
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from skilld.base.paths import LOCK_FILE, RealPathCache, home, path_and_parents, real_path, tilde, within
from skilld.checks.model import Schedule
from skilld.config.load import local_root
from skilld.links.store import Store
from skilld.links.survey import Survey
from skilld.skills import SKILL_FILE
from skilld.skills.tree import is_left_out


class WatchedTree(NamedTuple):
    """A root, or another shared folder, that can be read."""

    name: str  # for messages
    unread: frozenset[str]  # the folders in it that cannot be read, and so have no kernel watch


class WatchList(NamedTuple):
    """The real paths that the daemon must follow, grouped by which changes matter there."""

    trees: Mapping[str, WatchedTree] = {}
    targets: frozenset[str] = frozenset()  # any entry that is added or removed matters
    categories: frozenset[str] = frozenset()  # likewise, and so does a SKILL.md
    skills: frozenset[str] = frozenset()  # only the SKILL.md matters
    entries: frozenset[str] = frozenset()  # single entries: the inputs, and each step on the way to them
    copied: frozenset[str] = frozenset()  # the files and folders that copies are made from
    all_files: Mapping[str, frozenset[str]] = {}  # every file matters, but only to the command in the key

    @property
    def last_entries(self) -> frozenset[str]:
        """The entries that are worth polling, which leaves out the folders on the way to another.

        Such a folder's own time changes far too often, and its loss shows in the entry below it.
        """
        return self.entries - {os.path.dirname(path) for path in self.entries}

    def needs_pass(self, path: str, content_only: bool) -> bool:
        """Tell whether an event at this path could alter the next pass."""
        if path in self.entries or path in self.copied:
            return True
        folder, _, name = path.rpartition("/")
        if folder in self.copied and not is_left_out(name):
            return True
        if name == SKILL_FILE:
            return folder in self.skills or folder in self.categories
        if content_only or name.startswith("."):
            return False
        return folder in self.categories or folder in self.targets


def make_watch_list(store: Store, survey: Survey | None, schedules: Mapping[str, Schedule]) -> WatchList:
    """Return what to watch after a pass. Without a survey, that is only the settings."""
    settings = [store.places.config, store.places.policy, store.recorded.path, store.connections.path]
    settings.append(store.machine.path)
    if survey is None:
        return WatchList(entries=_with_paths_on_the_way(settings))
    watched = (path for schedule in schedules.values() for path in schedule.watched)
    checked = {path: real_path(path) for path in watched if not survey.mounts.hung_on_way_to(path)}
    trees = {real: WatchedTree(tilde(real), frozenset()) for real in checked.values() if os.path.isdir(real)}
    for scan in survey.scans:
        if not scan.failure:
            trees[scan.real] = WatchedTree(f"root {scan.root.name}", scan.unread)
    targets = [real for real, each in survey.listings.items() if not (each.missing or each.failure)]
    roots = [scan.root for scan in survey.scans if not scan.hangs]
    plugin_records = survey.plugins.records(survey.inputs.agents, survey.inputs.policy.shared_plugins)
    targets += (real_path(path) for path in plugin_records if os.path.isdir(path))
    entries = [
        *settings,
        survey.inputs.places.config,
        survey.inputs.places.policy,
        local_root(survey.inputs.config.roots, survey.inputs.places).path,  # it is a root once it has a skill
        *checked,
        *survey.contribution.watched,
        *plugin_records,
        *(path for schedule in schedules.values() for path in schedule.inputs),
        *(root.path for root in roots),
        *(f"{root.path}/{LOCK_FILE}" for root in roots if root.managed),
        *(folder.path for folder in survey.routes.folders.values()),
    ]
    return WatchList(
        trees=trees,
        targets=survey.contribution.listed.union(targets),
        categories=frozenset(folder for scan in survey.scans for folder in scan.categories),
        skills=frozenset(source.real for scan in survey.scans for source in scan.sources),
        entries=_with_paths_on_the_way(entries).union(*(scan.linked_paths for scan in survey.scans)),
        copied=frozenset().union(*(content.read_from for content in survey.copies.contents.values())),
        all_files={
            command: frozenset(checked[path] for path in each.watched if path in checked).union(
                each.watched_skills
            )
            for command, each in schedules.items()
        },
    )


def _with_paths_on_the_way(paths: Iterable[str]) -> frozenset[str]:
    """Return each real path, the symlinks on the way to it, and the folders above all of those.

    A watch says nothing when a folder above it is renamed, so each of those is an entry to watch too.
    Inside the home, the list goes up to the home. Elsewhere it goes up only to the first folder that
    exists, because folders such as /tmp are too busy.
    """
    real_home = real_path(home())
    entries: set[str] = set()
    for real, via_links in map(RealPathCache().of, paths):
        for path in (real, *via_links):
            if within(real_home, path):  # it is the home, or lies above it
                continue
            for step in path_and_parents(path):
                if step in entries:
                    break
                entries.add(step)
                parent = os.path.dirname(step)
                if parent == real_home or (not within(step, real_home) and os.path.isdir(parent)):
                    break
    return frozenset(entries)
