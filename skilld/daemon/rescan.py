"""Tells from `stat` calls alone that a timed rescan would find what the last one found."""

from collections.abc import Iterable, Iterator, Sequence

from skilld.catalog import COPY_MARKER, SKILL_FILE
from skilld.checks.model import Schedule
from skilld.daemon.poller import Poller
from skilld.daemon.watch_list import WatchList
from skilld.problems import Problem, undismissed
from skilld.reconcile.survey import Inputs, Survey
from skilld.system.hanging import RemoteMounts
from skilld.system.trees import join


class RescanShortcut:
    """Remembers the times of all that a rescan read, so that the next one can do without a pass.

    The times are taken before the pass reads anything. So a change during the pass is never missed.
    """

    def __init__(self) -> None:
        self._poller = Poller()
        self._mount_points: frozenset[str] = frozenset()
        self._inputs: Inputs | None = None  # of the last pass, if the next rescan may be spared one

    def nothing_changed(self, inputs: Inputs) -> bool:
        """Tell whether a pass would find just what the last one found. Call it at the start of a rescan."""
        if inputs != self._inputs or RemoteMounts().points != self._mount_points:
            self._poller.assume_change()
            return False
        return not self._poller.changed()

    def assume_change(self) -> None:
        """Make the next rescan a pass, and only that one."""
        self._poller.assume_change()

    def forget(self) -> None:
        """Stop looking at the remembered paths. Call it after any change, as they may now lead elsewhere."""
        self._inputs = None

    def remember(self, survey: Survey, watch_list: WatchList, schedules: Iterable[Schedule]) -> None:
        """Note what the pass of a rescan has read."""
        self._inputs, self._mount_points = survey.inputs, survey.mounts.points
        programs = (path for schedule in schedules for path in schedule.programs)
        if self._poller.set_paths({*_paths_read(survey, watch_list), *programs}):
            self._poller.assume_change()


def is_at_rest(survey: Survey, problems: Sequence[Problem]) -> bool:
    """Tell whether the next pass can differ from this one only if a file or a folder changes.

    A problem can end without that, as when a full disk has room again. Somebody else's link can lead
    anywhere, and a `stat` call on a network mount can hang.
    """
    has_foreign_link = any(
        name in survey.listings[real].links for real, names in survey.plan.foreign.items() for name in names
    )
    is_waiting = bool(survey.pending or survey.losses or survey.holds.paths)
    return not (has_foreign_link or undismissed(problems) or is_waiting or survey.mounts.any_reached)


def _paths_read(survey: Survey, watch_list: WatchList) -> Iterator[str]:
    """Yield all that the daemon watches, and what else a pass reads."""
    yield from (*watch_list.targets, *watch_list.categories, *watch_list.last_entries, *watch_list.copied)
    yield from (f"{folder}/{SKILL_FILE}" for folder in watch_list.skills | watch_list.categories)
    yield from (survey.inputs.places.state, survey.inputs.places.history, *survey.contribution.files)
    for real, names in survey.plan.foreign.items():
        yield from (f"{real}/{name}/{SKILL_FILE}" for name in names)
    for real, listing in survey.listings.items():
        for name in listing.markers:
            yield from _paths_in_copy(survey, real, name)


def _paths_in_copy(survey: Survey, real: str, name: str) -> Iterator[str]:
    source = survey.layout.links[real].get(name)
    content = survey.copies.contents.get(source.path) if source else None
    entries = (*content.folders, *content.files) if content else ("",)
    return (join(f"{real}/{name}", entry) for entry in (*entries, COPY_MARKER))
