"""`history`: lists and compares the versions of skills."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from skilld.base.paths import tilde, within_any
from skilld.base.problems import Remedy, SkilldError, UnknownSkillError
from skilld.base.requests import Delete, Restore, ShowHistory, Sync, Why, exactly
from skilld.base.text import did_you_mean
from skilld.history.database import History
from skilld.history.health import damaged_files
from skilld.history.model import SkillVersion
from skilld.history.recording import open_history
from skilld.history.versions import (
    EntryChanges,
    by_skill,
    diff_lines,
    entry_changes,
    is_whole,
    names_of,
    not_kept,
)
from skilld.links.store import Store
from skilld.links.survey import Library
from skilld.operations.selecting import Selection, gone_source, lost_sources, select


class VersionReport(NamedTuple):
    """One version, and how it differs from the one before it."""

    version: SkillVersion
    previous: SkillVersion | None
    changes: EntryChanges
    not_kept: Mapping[str, str]  # why, by the entry's name
    whole: bool  # it is neither half saved nor half deleted


class HistoryReport(NamedTuple):
    versions: Sequence[VersionReport]  # newest first
    total: int  # of which `versions` may be only the newest


def select_recorded(history: History, library: Library, selectors: Sequence[str]) -> Selection:
    """Return the skills that the selectors mean, among those that exist, are lost or are in the history."""
    gone = {source.path: source for source in lost_sources(library)}
    for last in gone_versions(history, library):
        gone[last.path] = gone_source(library, last.name, last.path, last.root)
    return select(library, selectors, gone=gone.values())


def gone_versions(history: History, library: Library) -> list[SkillVersion]:
    """Return the last version of each skill whose place has none now."""
    absent = (last for last in history.latest() if last.path not in library.readings)
    return [last for last in absent if not within_any(last.path, library.holds.paths)]


class RecordedSkills:
    """The versions of each skill in the history. They are read once, as a command may ask for every name."""

    def __init__(self, history: History, library: Library) -> None:
        self.all = by_skill(history.versions())
        self._library = library
        self._by_name: dict[str, list[list[SkillVersion]]] = {}
        for versions in self.all:
            for name in {name for version in versions for name in names_of(version)}:
                self._by_name.setdefault(name, []).append(versions)

    def called(self, name: str) -> list[list[SkillVersion]]:
        """Return the versions of each skill that has or once had this name. Raise if there is none."""
        if skills := self._by_name.get(name.casefold()):
            return skills
        raise _no_versions_error(self._library, name, {each.name for skill in self.all for each in skill})


def _no_versions_error(library: Library, name: str, known_names: set[str]) -> SkilldError:
    sources = [entry.source for entry in library.sources.called(name)]
    message = f"The history has no version of {name}."
    if damaged := damaged_files(library.inputs.places.history):
        message += f" One may have been in the history that was damaged, {tilde(damaged[-1])}."
    if not library.inputs.config.history.enabled:
        remedy = Remedy("It is switched off. Remove `enabled = false` under [history] in the config.")
    elif sources and not any(source.root.history for source in sources):
        remedy = Remedy(
            f"Root {sources[0].root.name} is not recorded. Remove its `history = false` in the config."
        )
    elif sources:
        remedy = Remedy("The daemon records each change.", "To record the skills now", Sync())
    elif library.lost_called(name):
        remedy = Remedy("Bring it back from a copy of your own.", "To accept the loss", Delete(exactly(name)))
    elif library.found_called(name) or library.with_plugins().sources.called(name):
        return library.unknown_skill_error(name)
    else:
        hint = did_you_mean(name, known_names, Remedy("See what it has", ShowHistory()))
        return UnknownSkillError("unknown-skill", name, f"No skill is or was called {name}.", hint)
    return SkilldError("no-version", name, message, remedy)


def read_history(store: Store, library: Library, names: Sequence[str], most: int | None) -> HistoryReport:
    """Return the newest versions of the skills with these names, or of all skills."""
    with open_history(store, library) as history:
        places = _places(history, library, names)
        newest = sorted(places, reverse=True)[:most]
        return HistoryReport([_report(history, *places[each]) for each in newest], total=len(places))


def _places(
    history: History, library: Library, names: Sequence[str]
) -> dict[int, tuple[list[SkillVersion], int]]:
    """Return, by each version's id, the versions of its skill and its index in those."""
    recorded = RecordedSkills(history, library)
    skills = [versions for name in names for versions in recorded.called(name)] if names else recorded.all
    return {each.id: (versions, index) for versions in skills for index, each in enumerate(versions)}


def _report(history: History, versions: Sequence[SkillVersion], index: int) -> VersionReport:
    previous = versions[index - 1] if index else None
    contents = history.contents(versions[index])
    return VersionReport(
        version=versions[index],
        previous=previous,
        changes=entry_changes(history.contents(previous) if previous else {}, contents),
        not_kept=not_kept(contents),
        whole=is_whole(history, versions, index),
    )


def read_diff(
    store: Store, library: Library, names: Sequence[str], version_id: int | None
) -> tuple[VersionReport, list[str]]:
    """Return a version, by default the newest, and its diff against the one before it."""
    with open_history(store, library) as history:
        places = _places(history, library, names)
        wanted = max(places, default=0) if version_id is None else version_id
        if wanted not in places:
            name = " or ".join(names)
            message = f"{name or 'The history'} has no version{'s' if version_id is None else f' {wanted}'}."
            remedy = Remedy("See the versions", ShowHistory(exactly(*names)))
            raise SkilldError("unknown-version", name or "history", message, remedy)
        report = _report(history, *places[wanted])
        previous, new = report.previous, history.contents(report.version)
        labels = f"version-{previous.id}" if previous else "before", f"version-{wanted}"
        return report, diff_lines(history.contents(previous) if previous else {}, new, labels, history)


def gone_skill_error(store: Store, library: Library, name: str) -> SkilldError | None:
    """Return the error for a name that no skill has now, if the history knows one that had it."""
    if not os.path.lexists(library.inputs.places.history):
        return None
    with suppress(SkilldError), open_history(store, library) as history:
        last = RecordedSkills(history, library).called(name)[-1][-1]
        if last.path in library.readings:
            message = f"{name} is now called {last.name}."
            remedy = Remedy("See", Why(exactly(last.name)))
        else:
            message = f"{name} is gone. It was at {tilde(last.path)}."
            remedy = Remedy("Bring it back", Restore(exactly(name)))
        return SkilldError("unknown-skill", name, message, remedy)
    return None
