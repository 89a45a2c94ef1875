"""Works out the layout: which link belongs in which folder. It never reads the disk."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import NamedTuple

from skilld.base.paths import path_and_parents, within
from skilld.base.problems import Problem
from skilld.links import link_problems
from skilld.links.contribution import Contribution
from skilld.links.placement import EVERYWHERE, Placement, Placements, Where
from skilld.links.routes import Folder, Role, Routes
from skilld.skills import Entry, Source, State
from skilld.skills.scan import RootScan
from skilld.skills.sources import Sources


class Layout(NamedTuple):
    """What should be in each folder. A folder is given by its real path."""

    links: Mapping[str, Mapping[str, Source]]  # folder -> link name -> source
    residents: Mapping[str, Sequence[Source]]  # effective sources that live in a folder, and need no link
    unlinkable: frozenset[str]  # folders that must get no link, because they lie in a shared root or a skill
    problems: tuple[Problem, ...]


def lay_out(
    sources: Sources,
    scans: Sequence[RootScan],
    routes: Routes,
    placements: Placements,
    contribution: Contribution,
) -> Layout:
    """Return the links that each folder should have.

    | A source that                      | is linked                                                 |
    |------------------------------------|-----------------------------------------------------------|
    | is placed in the home              | in the folders that serve the agents which get it         |
    | is placed behind a shell           | likewise, as its shell                                    |
    | lives in an agent's folder         | only where some agent would otherwise not get it          |
    | has a name that is reserved        | not in the folder that reserves it: `reserved-name`       |
    | is placed in projects, or nowhere  | not in the home; `still-visible` if it lives there        |
    | `contribution` adds to one folder  | in that folder                                            |

    A folder in a shared root or in a skill gets no link at all: `target-in-root`.
    """
    builder = _LayoutBuilder(routes, placements, contribution)
    # Nearly every source simply goes to every target. For speed, those are all laid out in one step.
    simple = _simple_sources(sources, routes, placements)
    builder.link_in_every_target(simple)
    for entry in sources.entries:
        if simple.get(entry.source.link) is not entry.source:
            builder.add_entry(entry)
    builder.add_contributed_links()
    unlinkable = _unlinkable_folders(routes, sources, scans)
    builder.remove_links_from(unlinkable)
    return Layout(
        builder.links, builder.residents, frozenset(unlinkable), (*builder.problems, *contribution.problems)
    )


class _LayoutBuilder:
    """Collects the links, the residents and the problems of a layout."""

    def __init__(self, routes: Routes, placements: Placements, contribution: Contribution) -> None:
        self._routes = routes
        self._placements = placements
        self._contribution = contribution
        self._destinations = cache(routes.destinations)
        self.links: dict[str, dict[str, Source]] = {real: {} for real in routes.folders}
        self.residents: dict[str, list[Source]] = {real: [] for real in routes.folders}
        self.problems: list[Problem] = []

    def link_in_every_target(self, sources: dict[str, Source]) -> None:
        for folder in self._destinations(EVERYWHERE):
            if any(target.has_patterns for target in folder.extra_targets):
                self.links[folder.real] = {
                    name: each for name, each in sources.items() if folder.admits(name)
                }
            else:
                self.links[folder.real] = dict(sources)

    def add_entry(self, entry: Entry) -> None:
        """Lay out one source's entry by the full rules."""
        known = self._routes.folders
        parent_folders = [known[real] for real in entry.source.parent_folders if real in known]
        if entry.state is not State.EFFECTIVE:
            self._warn_if_still_visible(entry, parent_folders)
        elif entry.source.linkable:
            self._add_effective(entry, parent_folders)

    def _add_effective(self, entry: Entry, parent_folders: list[Folder]) -> None:
        source = entry.source
        for folder in dict.fromkeys(parent_folders):
            self.residents[folder.real].append(source)
        placement = self._placements.of(source)
        if placement.where is not Where.HOME:
            self._warn_if_still_visible(entry, parent_folders)
        folders: list[Folder] = []
        if placement.where in (Where.HOME, Where.SHELL):
            linked = self._contribution.shells.get(source.path, source)
            folders = _folders_needing_a_link(source, self._destinations(placement), parent_folders)
            for folder in folders:
                if source.link.casefold() in folder.reserved:
                    self.problems.append(link_problems.reserved_name(source, folder))
                else:
                    self.links[folder.real][source.link] = linked
        if placement.limits_agents:
            self._warn_if_filter_leaks(source, placement, folders, parent_folders)

    def add_contributed_links(self) -> None:
        for real, sources in self._contribution.links.items():
            if real in self.links:
                self.links[real] |= {each.link: each for each in sources if real not in each.parent_folders}

    def remove_links_from(self, unlinkable: Mapping[str, str]) -> None:
        for real, surrounding in unlinkable.items():
            if count := len(self.links[real]):
                self.problems.append(
                    link_problems.target_in_root(self._routes.folders[real], surrounding, count)
                )
                self.links[real] = {}

    def _warn_if_still_visible(self, entry: Entry, parent_folders: list[Folder]) -> None:
        """Warn if a source that gets no link lives in a folder where an agent finds it anyway."""
        if entry.shadowed_by and entry.shadowed_by.real == entry.source.real:
            return  # the winner is the very same folder, reached through another root
        if folder := next((each for each in parent_folders if each.role is not Role.LEDGER_ONLY), None):
            self.problems.append(link_problems.still_visible(entry, folder))

    def _warn_if_filter_leaks(
        self, source: Source, placement: Placement, folders: list[Folder], parent_folders: list[Folder]
    ) -> None:
        """Warn if an agent that the placement excludes reads one of the folders that have the source."""
        leaks = {
            agent: folder.path
            for folder in (*folders, *parent_folders)
            for agent in self._routes.leaks(folder.real, placement)
            if folder.serves(agent) or folder in parent_folders
        }
        if leaks:
            self.problems.append(link_problems.filter_leak(source, placement, leaks))


def _simple_sources(sources: Sources, routes: Routes, placements: Placements) -> dict[str, Source]:
    """Return, by link name, the effective sources to which no special rule applies."""
    reserved = {name for folder in routes.folders.values() for name in folder.reserved}
    folders = routes.folders.keys()
    return {
        source.link: source
        for source in sources.effective
        if source.linkable
        and source.path not in placements.special
        and folders.isdisjoint(source.parent_folders)
        and source.link.casefold() not in reserved
    }


def _folders_needing_a_link(
    source: Source, folders: list[Folder], parent_folders: list[Folder]
) -> list[Folder]:
    """Return those of the folders that should get a link to the source.

    A folder needs none if all its readers find the skill where it lives, because they would see it twice.
    """
    if parent_folders:
        served = {reader for parent in parent_folders for reader in parent.readers}
        folders = [
            folder
            for folder in folders
            if folder not in parent_folders
            and (folder.extra_targets or not folder.readers or folder.readers - served)
        ]
    return [folder for folder in folders if folder.admits(source.link)]


def _unlinkable_folders(routes: Routes, sources: Sources, scans: Sequence[RootScan]) -> dict[str, str]:
    """Return each folder that lies in a shared root or in a skill, with words for what it lies in."""
    above = {step for real in routes.folders for step in path_and_parents(real)}
    skills = {
        source.real: source for source, _, _ in sources.entries if source.real in above and source.linkable
    }
    unlinkable = {}
    for real in routes.folders:
        if shared := next((scan for scan in scans if scan.root.shared and within(real, scan.real)), None):
            unlinkable[real] = f"the shared root {shared.root.name}"
        elif skill := next((skills[step] for step in path_and_parents(real) if step in skills), None):
            unlinkable[real] = f"the skill {skill.label}"
    return unlinkable
