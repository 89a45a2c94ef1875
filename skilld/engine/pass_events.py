"""Turns the difference between two passes into events."""

from collections.abc import Iterable, Iterator

from skilld.catalog.readings import Reading, Readings
from skilld.events import Event
from skilld.reconcile.contribution import Rewrite
from skilld.reconcile.plan import Change


def link_events(changes: Iterable[Change]) -> Iterator[Event]:
    for change in changes:
        yield Event(
            f"link.{change.action}", change.to_json(), "warning" if change.drift else "info", change.drift
        )


def file_events(rewrites: Iterable[Rewrite]) -> Iterator[Event]:
    return (Event(f"file.{change.action}", {"path": change.path}) for change in rewrites)


def skill_events(before: Readings, after: Readings, first_pass: bool) -> Iterator[Event]:
    if before == after:
        return
    for path, old in before.items():
        if old.is_source and not _same_skill(old, after.get(path)):
            yield _about("skill.removed", path, old)
    for path, new in after.items():
        known = _same_skill(new, before.get(path))
        if not new.root and not known:
            yield Event("skill.found", {"skill": new.name, "path": path}, drift=not first_pass)
        elif new.is_source and not known:
            yield _about("skill.added", path, new)
        elif new.is_source and new.digest != before[path].digest:
            yield _about("skill.changed", path, new)


def _same_skill(one: Reading, other: Reading | None) -> bool:
    return other is not None and (one.name, one.root, one.is_source) == (
        other.name,
        other.root,
        other.is_source,
    )


def _about(event: str, path: str, reading: Reading) -> Event:
    return Event(event, {"skill": reading.name, "root": reading.root, "path": path})
