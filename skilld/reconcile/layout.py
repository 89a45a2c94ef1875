"""Works out the layout: which link belongs in which folder. It never reads the disk."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from skilld.catalog import Entry, Source, State
from skilld.catalog.resolve import Catalog
from skilld.catalog.scan import RootScan
from skilld.config import AgentFilter
from skilld.problems import Problem
from skilld.reconcile import link_problems
from skilld.reconcile.contribution import Contribution
from skilld.reconcile.routes import Folder, Role, Routes
from skilld.system.paths import path_and_parents, within


class Layout(NamedTuple):
    """What should be in each folder. A folder is given by its real path."""

    links: Mapping[str, Mapping[str, Source]]  # folder -> link name -> source
    residents: Mapping[str, Sequence[Source]]  # effective sources that live in a folder, and need no link
    unlinkable: frozenset[str]  # folders that must get no link, because they lie in a shared root or a skill
    problems: tuple[Problem, ...]


def filter_of(source: Source, filters: Mapping[str, AgentFilter]) -> AgentFilter | None:
    """Return the filter that is set for the source's name or its link name, if there is one."""
    if not filters:
        return None
    return filters.get(source.name.casefold()) or filters.get(source.link.casefold())


def lay_out(
    catalog: Catalog,
    scans: Sequence[RootScan],
    routes: Routes,
    filters: Mapping[str, AgentFilter],
    contribution: Contribution,
) -> Layout:
    """Return the links that each folder should have.

    | A source that                  | is linked                                                 |
    |--------------------------------|-----------------------------------------------------------|
    | is effective                   | in every target                                           |
    | has a filter                   | only in the folders that serve the allowed agents         |
    | lives in an agent's folder     | only where some agent would otherwise not get it          |
    | has a name that is reserved    | not in the folder that reserves it: `reserved-name`       |
    | `contribution` replaces or withdraws  | as its replacement, or nowhere                            |
    | is disabled or shadowed        | nowhere; `still-visible` if it lives in an agent's folder |
    | `contribution` adds to one folder     | in that folder                                            |

    A folder in a shared root or in a skill gets no link at all: `target-in-root`.
    """
    builder = _LayoutBuilder(routes, filters, contribution)
    # Nearly every source simply goes to every target. For speed, those are all laid out in one step.
    simple = _simple_sources(catalog, routes, filters, contribution)
    builder.link_in_every_target(simple)
    for entry in catalog.entries:
        if simple.get(entry.source.link) is not entry.source:
            builder.add_entry(entry)
    builder.add_contributed_links()
    unlinkable = _unlinkable_folders(routes, catalog, scans)
    builder.remove_links_from(unlinkable)
    return Layout(
        builder.links, builder.residents, frozenset(unlinkable), (*builder.problems, *contribution.problems)
    )


class _LayoutBuilder:
    """Collects the links, the residents and the problems of a layout."""

    def __init__(
        self, routes: Routes, filters: Mapping[str, AgentFilter], contribution: Contribution
    ) -> None:
        self._routes = routes
        self._filters = filters
        self._contribution = contribution
        self._targets = routes.destinations(None)
        self.links: dict[str, dict[str, Source]] = {real: {} for real in routes.folders}
        self.residents: dict[str, list[Source]] = {real: [] for real in routes.folders}
        self.problems: list[Problem] = []

    def link_in_every_target(self, sources: dict[str, Source]) -> None:
        for folder in self._targets:
            if any(target.has_patterns for target in folder.extra_targets):
                self.links[folder.real] = {
                    name: each for name, each in sources.items() if folder.admits(name)
                }
            else:
                self.links[folder.real] = dict(sources)

    def add_entry(self, entry: Entry) -> None:
        """Lay out one entry of the catalog by the full rules."""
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
        linked = self._contribution.replacements.get(source.path, source)
        if linked is not source:
            self._warn_if_still_visible(entry, parent_folders)
        only = filter_of(source, self._filters)
        folders: list[Folder] = []
        if linked:
            candidates = self._routes.destinations(only) if only else self._targets
            folders = _folders_needing_a_link(source, candidates, parent_folders)
            for folder in folders:
                if source.link.casefold() in folder.reserved:
                    self.problems.append(link_problems.reserved_name(source, folder))
                else:
                    self.links[folder.real][source.link] = linked
        if only:
            self._warn_if_filter_leaks(source, only, folders, parent_folders)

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
        self, source: Source, only: AgentFilter, folders: list[Folder], parent_folders: list[Folder]
    ) -> None:
        """Warn if an agent that the filter excludes reads one of the folders that have the source."""
        leaks = {
            agent: folder
            for folder in (*folders, *parent_folders)
            for agent in self._routes.leaks(folder.real, only)
            if folder.serves(agent) or folder in parent_folders
        }
        if leaks:
            self.problems.append(link_problems.filter_leak(source, only, leaks))


def _simple_sources(
    catalog: Catalog, routes: Routes, filters: Mapping[str, AgentFilter], contribution: Contribution
) -> dict[str, Source]:
    """Return, by link name, the effective sources to which no special rule applies."""
    special_names = set(filters).union(*(folder.reserved for folder in routes.folders.values()))
    folders = routes.folders.keys()
    return {
        source.link: source
        for source in catalog.effective
        if source.linkable
        and source.path not in contribution.replacements
        and folders.isdisjoint(source.parent_folders)
        and source.link.casefold() not in special_names
        and source.name.casefold() not in special_names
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


def _unlinkable_folders(routes: Routes, catalog: Catalog, scans: Sequence[RootScan]) -> dict[str, str]:
    """Return each folder that lies in a shared root or in a skill, with words for what it lies in."""
    above = {step for real in routes.folders for step in path_and_parents(real)}
    skills = {
        source.real: source for source, _, _ in catalog.entries if source.real in above and source.linkable
    }
    unlinkable = {}
    for real in routes.folders:
        if shared := next((scan for scan in scans if scan.root.shared and within(real, scan.real)), None):
            unlinkable[real] = f"the shared root {shared.root.name}"
        elif skill := next((skills[step] for step in path_and_parents(real) if step in skills), None):
            unlinkable[real] = f"the skill {skill.label}"
    return unlinkable
