"""The results as Markdown tables, and how they stand against the goals."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from benchmarks.contenders import FLOORS
from benchmarks.results import (
    AGAIN,
    EVERYTHING,
    FIRST,
    HEAVY,
    IDLE,
    NEW,
    REPAIR,
    RESIDENT,
    STATUS,
    WRITTEN,
    Key,
    Results,
)

_TIMES = (FIRST, AGAIN, STATUS, NEW, REPAIR)


class Goal(NamedTuple):
    title: str
    most: float
    of: Key
    against: Key | None = None


def _ours(measure: str, size: int = 1000) -> Key:
    return Key(measure, "skilld", size)


_STOW = Key(AGAIN, "stow", 1000)
GOALS = (
    Goal("First sync, of Stow's", 0.8, _ours(FIRST), Key(FIRST, "stow", 1000)),
    Goal("Sync with nothing to do, of Stow's", 0.3, _ours(AGAIN), _STOW),
    Goal("Status, of that same time", 0.3, _ours(STATUS), _STOW),
    Goal("New skill linked, of that same time", 0.2, _ours(NEW), _STOW),
    Goal("Deleted link back, of that same time", 0.2, _ours(REPAIR), _STOW),
    Goal("New skill linked, of `rulesync --watch`", 0.1, _ours(NEW), Key(NEW, "rulesync", 1000)),
    Goal("Deleted link back, of that same time", 0.1, _ours(REPAIR), Key(NEW, "rulesync", 1000)),
    Goal("New skill linked beside a `node_modules`, of Stow's", 0.2, Key(NEW, HEAVY, 1000), _STOW),
    Goal("Daemon memory, MiB", 40, _ours(RESIDENT)),
    Goal("The same with every feature in use", 40, Key(RESIDENT, EVERYTHING, 1000)),
    Goal("Idle daemon, % of a core", 0.1, _ours(IDLE)),
    Goal("The same with every feature in use", 0.1, Key(IDLE, EVERYTHING, 1000)),
    Goal("Idle daemon, bytes written", 0, _ours(WRITTEN)),
    *(Goal(f"10,000 skills, of 1,000: {each}", 10, _ours(each, 10_000), _ours(each)) for each in _TIMES),
    Goal("10,000 skills: daemon memory, MiB", 80, _ours(RESIDENT, 10_000)),
)


def _table(rows: Iterable[Sequence[str]]) -> str:
    head, *body = (f"| {' | '.join(row)} |" for row in rows)
    return "\n".join([head, "|---" * (head.count(" | ") + 1) + "|", *body])


def _goal_rows(results: Results) -> Iterator[Sequence[str]]:
    yield "At 1,000 skills", "Goal", "Measured", "Met"
    for goal in GOALS:
        value, unit = results.median(*goal.of), results.median(*goal.against) if goal.against else 1
        if value is not None and unit:
            yield (
                goal.title,
                f"{goal.most:g}",
                f"{value / unit:.3g}",
                "yes" if value / unit <= goal.most else "**no**",
            )


def _cell(results: Results, key: Key) -> str:
    if (median := results.median(*key)) is None:
        return ""
    peak = f"{results.peaks[key]:.0f}" if key in results.peaks else ""
    if key.measure not in _TIMES:
        return f"{median:.3g}" + (f", peak {peak}" if peak else "")
    low, high = results.quartiles(key)
    return f"{median:,.0f} ({low:,.0f} to {high:,.0f})" + (f", {peak} MiB" if peak else "")


def _rows(results: Results) -> Iterator[Sequence[str]]:
    sizes = sorted({key.size for key in results.samples})
    yield "Measure", "Tool", *(f"{size:,} skills" for size in sizes)
    for measure in (*_TIMES, RESIDENT, IDLE, WRITTEN):
        tools = [
            tool
            for tool in (*results.versions, EVERYTHING, HEAVY)
            if any(Key(measure, tool, s) in results.samples for s in sizes)
        ]
        for tool in tools:
            title = measure if tool == tools[0] else ""
            yield title, tool, *(_cell(results, Key(measure, tool, size)) for size in sizes)


def markdown(results: Results, machine: str) -> str:
    names = {"Python" if tool in FLOORS else tool: version for tool, version in results.versions.items()}
    versions = ", ".join(map(" ".join, names.items()))
    return (
        "\n\n".join((_table(_goal_rows(results)), _table(_rows(results)), f"{machine}. {versions}.")) + "\n"
    )
