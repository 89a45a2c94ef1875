"""Turns what a pass changed, and what has changed in the roots since the last one, into events."""

from collections.abc import Iterable, Iterator

from skilld.catalog.readings import Reading, Readings
from skilld.events import Event
from skilld.reconcile.contribution import Rewrite
from skilld.reconcile.plan import Change


def link_events(changes: Iterable[Change]) -> Iterator[Event]:
    for change in changes:
        level = "warning" if change.drift else "info"
        yield Event(f"{change.mode}.{change.action}", change.to_json(), level, change.drift)


def file_events(rewrites: Iterable[Rewrite]) -> Iterator[Event]:
    return (Event(f"file.{change.action}", {"path": change.path}) for change in rewrites)


def skill_events(before: Readings, after: Readings, first_pass: bool) -> Iterator[Event]:
    """Yield an event for each skill that was removed, found, added or changed between two passes."""
    if before == after:
        return
    for path, old in before.items():
        if old.is_source and not _is_same_skill(old, after.get(path)):
            yield _skill_event("skill.removed", path, old)
    for path, new in after.items():
        known = _is_same_skill(new, before.get(path))
        if not new.root and not known:
            yield Event("skill.found", {"skill": new.name, "path": path}, drift=not first_pass)
        elif new.is_source and not known:
            yield _skill_event("skill.added", path, new)
        elif new.is_source and new.digest != before[path].digest:
            yield _skill_event("skill.changed", path, new)


def _is_same_skill(one: Reading, other: Reading | None) -> bool:
    """Tell whether two readings of one folder are of the same skill. A new name makes it another one."""
    if other is None:
        return False
    return one.name == other.name and one.root == other.root and one.is_source == other.is_source


def _skill_event(event: str, path: str, reading: Reading) -> Event:
    return Event(event, {"skill": reading.name, "root": reading.root, "path": path})
