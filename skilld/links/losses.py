"""Finds the skills that are lost, as opposed to moved, or removed by git or by a command of skilld's."""

import os
import time
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from itertools import chain, takewhile

from skilld.base.files import COARSEST_TICK_NS
from skilld.base.paths import path_and_parents, read_link, real_entry, real_path, within, within_any
from skilld.base.problems import SkilldError
from skilld.links.store import Store
from skilld.links.survey import Library
from skilld.skills import SKILL_FILE
from skilld.skills.losses import Loss
from skilld.skills.readings import Reading, Readings
from skilld.skills.renames import Seen, match_moves
from skilld.skills.scan import RootScan

_LONGEST_COPY_NS = 60 * 10**9  # from copying a skill to removing the original, if that is to count as a move
_LONGEST_PAUSE = 60.0  # seconds between two deletions that count together
_MANY = 5


def with_losses(library: Library, store: Store, last: Readings, delay: float) -> Library:
    """Return the survey with the skills that are lost now. `last` is what the last pass read.

    A new loss is confirmed once it has lasted for `delay` seconds. Git is asked only then.
    """
    now, seen = time.time(), store.last_pass_ns() / 1e9
    losses = {loss.path: loss for loss in store.losses.load_or_empty()}
    for path in last.keys() - library.readings.keys():
        if (old := last[path]).is_source and path not in losses:
            losses[path] = Loss(old.name, path, old.digest, changed_ns=old.ctime, seen=seen, noticed=now)
    for path in _emptied_installed_skills(library):
        losses.setdefault(path, Loss(os.path.basename(path), path, "", changed_ns=0, seen=seen, noticed=now))
    held = [loss for loss in losses.values() if _is_held(loss, library)]
    unheld = (_as_it_is_now(loss, library) for loss in losses.values() if not _is_held(loss, library))
    missing = [loss for loss in unheld if loss]
    if missing:
        missing = _without_removals_by_commands(_without_moves(missing, library, last, losses), library)
        missing = [
            loss._replace(confirmed=loss.confirmed or abs(now - loss.noticed) >= delay) for loss in missing
        ]
        missing = _without_removals_by_git(missing)
    lost: list[Loss] = []
    deletions: list[Loss] = []
    for scan in library.scans:
        in_root = [loss for loss in missing if _scan_of(loss, library) is scan]
        recent = _recent_deletions(in_root, now) if not (scan.root.managed or scan.root.plugin) else []
        # Git may yet explain those that are not confirmed, so until then they count as staying.
        certain = {loss.path for loss in recent if loss.confirmed}
        staying = len(scan.sources) + len(recent) - len(certain)
        gives_way = len(recent) == 1 and library.sources.called(recent[0].name)  # to another source
        if is_many(len(certain), staying) and not gives_way:
            in_root = [
                loss._replace(one_of_many=loss.one_of_many or loss.path in certain) for loss in in_root
            ]
        recent_paths = {loss.path for loss in recent}
        for loss in in_root:
            if _is_loss(loss, scan):
                lost.append(loss)
            elif loss.path in recent_paths:
                deletions.append(loss)
    lost += (loss for loss in held if loss.confirmed and _is_loss(loss, _scan_of(loss, library)))
    return library._replace(losses=tuple(sorted(lost)), deletions=tuple(sorted(deletions)))


def is_many(gone: int, staying: int) -> bool:
    """Tell whether so many folders went from one root that it looks like an accident."""
    return gone >= _MANY or gone > staying


def _is_loss(loss: Loss, scan: RootScan | None) -> bool:
    """Removing a whole folder is how one deletes a skill from a root that is not the managed one."""
    return scan is not None and (scan.root.managed or loss.emptied or loss.one_of_many)


def _recent_deletions(missing: Iterable[Loss], now: float) -> list[Loss]:
    """Return the folders that vanished one after another until just now. A daemon sees them pass by pass."""
    recent: list[Loss] = []
    for loss in sorted((each for each in missing if not each.emptied), key=lambda each: -each.noticed):
        if abs((recent[-1].noticed if recent else now) - loss.noticed) <= _LONGEST_PAUSE:
            recent.append(loss)
    return recent


def _scan_of(loss: Loss, library: Library) -> RootScan | None:
    return next((scan for scan in library.scans if within(loss.path, scan.root.path)), None)


def _is_held(loss: Loss, library: Library) -> bool:
    return within_any(loss.path, library.holds.paths)


def _emptied_installed_skills(library: Library) -> list[str]:
    """Return the folders that the lock file names and that hold no skill, even if no pass saw them full."""
    managed = library.scans[0]
    without_skill = (
        folder for folder in library.origins.missing if f"{managed.real}/{folder}" in managed.categories
    )
    paths = [f"{managed.root.path}/{folder}" for folder in without_skill]
    return [path for path in paths if not any(within(each.path, path) for each in managed.sources)]


def _as_it_is_now(loss: Loss, library: Library) -> Loss | None:
    """Return the loss with its present facts, or None if the state of its folder is no loss."""
    scan, file = _scan_of(loss, library), f"{loss.path}/{SKILL_FILE}"
    if scan is None or loss.path in library.readings or library.mounts.hung_on_way_to(file):
        return None
    if scan.root.plugin and library.plugins.replaced(real_path(loss.path), loss.seen):
        return None
    if scan.missing and not scan.root.managed:  # it is not held, so it is optional or was given up
        return None
    # Where a root is a target too, skilld's link to another source may have taken the skill's place.
    is_own_link = read_link(loss.path) in library.readings
    if not is_own_link and os.path.exists(file):
        return None
    emptied = not is_own_link and os.path.isdir(loss.path)
    return loss._replace(
        emptied=emptied, recorded=library.inputs.config.history.enabled and scan.root.history
    )


def _without_moves(
    losses: list[Loss], library: Library, last: Readings, were_away: Collection[str]
) -> list[Loss]:
    """Drop the skills that have turned up in another place. A skill that was only away is not new."""

    def seen(path: str, reading: Reading) -> Seen:
        return Seen(path, reading.name, digest=reading.digest, description=reading.description)

    gone = [
        seen(each.path, last[each.path]) if each.path in last else Seen(each.path, digest=each.digest)
        for each in losses
    ]
    new = [
        seen(path, each)
        for path, each in library.readings.items()
        if path not in last and path not in were_away
    ]
    stayed = (reading.description for path, reading in last.items() if path in library.readings)
    moved = {each.path for each in match_moves(gone, new, stayed)}
    return [
        loss
        for loss in losses
        if loss.path not in moved and (loss.emptied or loss.confirmed or not _was_just_copied(loss, library))
    ]


def _was_just_copied(original: Loss, library: Library) -> bool:
    """Tell whether a source is a fresh copy of this one, as in a move to another file system."""
    earliest_ns = max(original.changed_ns + COARSEST_TICK_NS, time.time_ns() - _LONGEST_COPY_NS)
    return any(
        each.is_source and each.digest == original.digest and each.ctime > earliest_ns
        for each in library.readings.values()
    )


def _without_removals_by_commands(losses: list[Loss], library: Library) -> list[Loss]:
    """Drop the skills that the journal shows as removed since they were last seen."""
    if not losses:
        return []
    removals = _removals(library, since=min(loss.seen for loss in losses))
    last_removed = dict(sorted(removals))

    def is_removed(loss: Loss) -> bool:
        folders = () if loss.emptied else path_and_parents(real_entry(loss.path))
        places = (f"{real_path(loss.path)}/{SKILL_FILE}", *folders)
        return any(last_removed[place] >= loss.seen for place in places if place in last_removed)

    return [loss for loss in losses if not is_removed(loss)]


def _removals(library: Library, since: float) -> Iterator[tuple[str, float]]:
    """Yield each path that a library command has removed since that time, with the command's time."""
    from skilld import journal

    places = library.inputs.places
    with suppress(SkilldError, OSError):
        under_way = filter(None, [journal.read_entry(places.pending)])
        for entry in chain(
            under_way, takewhile(lambda each: each.at >= since, journal.entries(places.trash))
        ):
            # A command that a wrong clock has stamped must not explain each loss until that time.
            if entry.phase is journal.Phase.DONE and entry.at <= time.time():
                yield from ((move.place, entry.at) for move in entry.moves if not move.has_new)


def _without_removals_by_git(losses: list[Loss]) -> list[Loss]:
    """Drop the confirmed losses that a commit or a checkout explains."""
    files = {loss: real_path(f"{loss.path}/{SKILL_FILE}") for loss in losses if loss.confirmed}
    if not files:
        return losses
    from skilld.base.git.reflog import Reflogs

    removed = Reflogs().removed_since({file: loss.seen for loss, file in files.items()})
    return [loss for loss in losses if files.get(loss) not in removed]
