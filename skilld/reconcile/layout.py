"""The layout: which link belongs in which folder."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from skilld.agents import title
from skilld.catalog import Entry, Source, State
from skilld.catalog.resolve import Catalog
from skilld.catalog.scan import RootScan
from skilld.config import AgentFilter
from skilld.problems import Problem, error, warning
from skilld.reconcile.contribution import Contribution
from skilld.reconcile.routes import Folder, Role, Routes
from skilld.system.paths import path_and_parents, tilde, within
from skilld.text import join_words, plural


class Layout(NamedTuple):
    links: Mapping[str, Mapping[str, Source]]  # a folder's real path -> link name -> source
    residents: Mapping[str, Sequence[Source]]  # effective sources that live in a folder, and need no link
    closed: frozenset[str]  # folders that must get no link
    problems: tuple[Problem, ...]


def filter_of(source: Source, filters: Mapping[str, AgentFilter]) -> AgentFilter | None:
    return (filters.get(source.name.casefold()) or filters.get(source.link.casefold())) if filters else None


def readers_of(folder: Folder) -> str:
    return join_words(map(title, sorted(folder.readers))) or "the agent that reads it"


def lay_out(
    catalog: Catalog,
    scans: Sequence[RootScan],
    routes: Routes,
    filters: Mapping[str, AgentFilter],
    extra: Contribution,
) -> Layout:
    links: dict[str, dict[str, Source]] = {real: {} for real in routes.folders}
    residents: dict[str, list[Source]] = {real: [] for real in routes.folders}
    problems: list[Problem] = []
    unfiltered = routes.destinations(None)
    ordinary = _ordinary(catalog, routes, filters, extra)
    links |= {folder.real: _admitted(folder, ordinary) for folder in unfiltered}
    for entry in (each for each in catalog.entries if ordinary.get(each.source.link) is not each.source):
        source = entry.source
        parent_folders = [routes.folders[seat] for seat in source.parent_folders if seat in links]
        if entry.state is not State.EFFECTIVE:
            problems += _still_visible(entry, parent_folders)
        elif source.linkable:
            only = filter_of(source, filters)
            given = extra.instead.get(source.path, source)
            folders = (
                _worth_linking(source, routes.destinations(only) if only else unfiltered, parent_folders)
                if given
                else []
            )
            if given is not source:
                problems += _still_visible(entry, parent_folders)
            for folder in dict.fromkeys(parent_folders):
                residents[folder.real].append(source)
            for folder in folders:
                if folder.reserved and source.link.casefold() in folder.reserved:
                    problems.append(_reserved(source, folder))
                else:
                    links[folder.real][source.link] = given or source
            if only:
                problems += _filter_leak(source, only, [*folders, *parent_folders], routes)
    for real, sources in extra.links.items():
        links.get(real, {}).update(
            (source.link, source) for source in sources if real not in source.parent_folders
        )
    closed = dict(_closed(routes, catalog, scans))
    problems += (
        _target_in_root(routes.folders[real], cause, len(links[real]))
        for real, cause in closed.items()
        if links[real]
    )
    return Layout(
        links | {real: {} for real in closed}, residents, frozenset(closed), (*problems, *extra.problems)
    )


def _ordinary(
    catalog: Catalog, routes: Routes, filters: Mapping[str, AgentFilter], extra: Contribution
) -> dict[str, Source]:
    """By link name, those that simply go to every target. Nearly all do, so they are laid out together."""
    special = set(filters).union(*(folder.reserved for folder in routes.folders.values()))
    folders = routes.folders.keys()
    return {
        source.link: source
        for source in catalog.effective
        if source.linkable
        and source.path not in extra.instead
        and folders.isdisjoint(source.parent_folders)
        and source.link.casefold() not in special
        and source.name.casefold() not in special
    }


def _admitted(folder: Folder, sources: dict[str, Source]) -> dict[str, Source]:
    return (
        {name: each for name, each in sources.items() if folder.admits(name)}
        if folder.extras
        else {**sources}
    )


def _worth_linking(source: Source, folders: list[Folder], parent_folders: list[Folder]) -> list[Folder]:
    """Leave out the folders whose every reader has the skill where it lives, and would see it twice."""
    if parent_folders:
        served = {reader for seat in parent_folders for reader in seat.readers}
        folders = [
            folder
            for folder in folders
            if folder not in parent_folders
            and (folder.extras or not folder.readers or folder.readers - served)
        ]
    return [folder for folder in folders if not folder.extras or folder.admits(source.link)]


def _closed(routes: Routes, catalog: Catalog, scans: Sequence[RootScan]) -> Iterator[tuple[str, str]]:
    above = {step for real in routes.folders for step in path_and_parents(real)}
    skills = {
        source.real: source for source, _, _ in catalog.entries if source.real in above and source.linkable
    }
    for real in routes.folders:
        if shared := next((scan for scan in scans if scan.root.shared and within(real, scan.real)), None):
            yield real, f"the shared root {shared.root.name}"
        elif around := next((step for step in path_and_parents(real) if step in skills), None):
            yield real, f"the skill {skills[around].label}"


def _target_in_root(folder: Folder, cause: str, count: int) -> Problem:
    return error(
        "target-in-root",
        folder.path,
        f"{tilde(folder.path)} lies in {cause}, so {plural(count, 'link')} cannot be made there.",
        "Make it a folder of its own, outside shared roots and skills.",
    )


def _still_visible(entry: Entry, parent_folders: list[Folder]) -> Iterator[Problem]:
    source = entry.source
    seat = next((seat for seat in parent_folders if seat.role is not Role.LEDGER_ONLY), None)
    if seat and not (entry.shadowed_by and entry.shadowed_by.real == source.real):
        yield warning(
            "still-visible",
            source.path,
            f"{source.label} is {'slimmed' if entry.state is State.EFFECTIVE else entry.state}, "
            f"but it lives in {tilde(seat.path)}, where {readers_of(seat)} "
            "can still load it.",
            "Move its folder to a root that no agent reads.",
        )


def _reserved(source: Source, folder: Folder) -> Problem:
    return warning(
        "reserved-name",
        f"{folder.path}/{source.link}",
        f"{source.label} is not linked in {tilde(folder.path)}, where the agent keeps that name for itself.",
        f"Change `name` in {tilde(source.file)}.",
    )


def _filter_leak(
    source: Source, only: AgentFilter, folders: list[Folder], routes: Routes
) -> Iterator[Problem]:
    leaks = {agent: folder for folder in folders for agent in routes.leaks(folder.real, only)}
    if leaks:
        paths = join_words(dict.fromkeys(tilde(folder.path) for folder in leaks.values()))
        yield warning(
            "filter-leak",
            source.name,
            f"{source.name} is {only}, but {join_words(map(title, leaks))} can load it from {paths}.",
            "Switch it off in that agent's own settings, or let the filter allow that agent.",
        )
