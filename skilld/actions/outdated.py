"""`outdated`: checks the installed skills against their sources, and remembers what an update has seen."""

from collections.abc import Mapping, Sequence
from contextlib import suppress

from skilld.catalog.lockformat import Origin
from skilld.engine.store import Store
from skilld.library.operation import LibraryContext
from skilld.library.sources.fetcher import Fetcher
from skilld.library.sources.offers import skill_folders
from skilld.library.upstream import (
    UpdateState,
    UpstreamMemory,
    UpstreamReport,
    UpstreamSkill,
    check_upstream,
    source_key,
)
from skilld.problems import SkilldError
from skilld.system.statefile import StateFile


def upstream_memory(store: Store) -> StateFile[UpstreamMemory]:
    """Return the state file with what this machine has seen of the sources."""
    return store.state_file("upstream.json", UpstreamMemory, UpstreamMemory())


def outdated(store: Store, fetcher: Fetcher, folders: Sequence[str] | None) -> UpstreamReport:
    """Return the state of these skills of the lock file, or of all. It stores nothing."""
    context = fetcher.context
    locked, lock = context.installed(), context.survey.lock
    entries = {}
    for folder in locked if folders is None else folders:
        installed = lock.installed.get(folder, locked[folder]) if folder in lock.sources else locked[folder]
        # A skill that is behind the lock file follows the source and the pin that the lock file has.
        is_same_source = source_key(installed.origin) == source_key(locked[folder].origin)
        origin = installed.origin if is_same_source else locked[folder].origin._replace(commit=None)
        entries[folder] = installed._replace(origin=origin, pinned=locked[folder].pinned)
    return check_upstream(fetcher, entries, remembered(store, context), with_new=folders is None)


def remembered(store: Store, context: LibraryContext) -> UpstreamMemory:
    """Return what this machine has seen of the sources. Nothing is kept for a project's."""
    return UpstreamMemory() if context.project else upstream_memory(store).load()


def remember_offers(store: Store, fetcher: Fetcher, origin: Origin) -> None:
    """Store which skills a folder or an archive has, so that `outdated` can tell when it gains one."""
    if origin.kind in ("folder", "archive"):
        with suppress(SkilldError):
            paths = skill_folders(fetcher.open(origin._replace(path="")).tree, "")
            remember_upstream(store, fetcher.context, UpstreamReport((), (), {source_key(origin): paths}))


def remember_upstream(store: Store, context: LibraryContext, report: UpstreamReport) -> None:
    """Store what a check has found, so that the next need not fetch or report it again.

    Call it once the update has run. One that the user only looked at must not use up a report.
    """

    def verdicts(old: Mapping[str, str], state: UpdateState) -> dict[str, str]:
        new = {
            each.folder: each.verdict_key
            for each in report.skills
            if each.state is state and not (has_moved(each) or each.is_newly_verified)
        }
        return {folder: key for folder, key in {**old, **new}.items() if folder in context.survey.lock.locked}

    if context.project:
        return
    with suppress(SkilldError), store.lock():
        file = upstream_memory(store)
        old = file.load()
        current, removed = (
            verdicts(old.current, UpdateState.CURRENT),
            verdicts(old.removed, UpdateState.REMOVED),
        )
        file.save(UpstreamMemory(current, removed, {**old.seen, **report.seen}))


def has_moved(skill: UpstreamSkill) -> bool:
    return skill.latest is not None and skill.latest.path != skill.installed.origin.path
