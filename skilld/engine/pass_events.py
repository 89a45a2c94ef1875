"""Turns the difference between two passes into events."""

from collections.abc import Iterable, Iterator

from skilld.catalog.readings import Reading, Readings
from skilld.engine.store import Store
from skilld.events import Event
from skilld.problems import Problem, in_order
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


def report_problems(store: Store, owner: str, problems: Iterable[Problem]) -> None:
    """Make these the owner's open problems, logging each that opens or closes. Needs the lock."""
    everyone = store.problems.load()
    before = {problem.key: problem for problem in everyone.get(owner, ())}
    # Drift belongs to the moment of opening. Its later absence is no reason to rewrite the file.
    after = {problem.key: problem for problem in in_order(problems)}
    events = [
        Event("problem.closed", {"code": old.code, "subject": old.subject})
        for key, old in before.items()
        if key not in after
    ]
    events += (
        Event("problem.opened", new.to_json(), new.severity, new.drift)
        for key, new in after.items()
        if key not in before
    )
    stored = {
        **everyone,
        owner: tuple(problem._replace(drift=False, dismissed=False) for problem in after.values()),
    }
    try:
        store.log.append(events)
    finally:
        store.problems.save({name: each for name, each in stored.items() if each})
