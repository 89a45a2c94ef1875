"""The results as Markdown tables, and how they stand against the goals."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from benchmarks.contenders import FLOORS
from benchmarks.results import (
    AGAIN,
    ALL_SKILLS,
    BARE_PYTHON,
    CLONE,
    EVERYTHING,
    FIRST,
    FLOOR,
    FLOOR_WITH_COPIES,
    HEAVY,
    HOOK,
    HOOK_WITH_PASTE,
    HOOK_WITH_SMALL_PASTE,
    IDLE,
    NEW,
    ONE_SKILL,
    OUTDATED,
    PROCESSOR,
    REPAIR,
    RESIDENT,
    STATUS,
    STATUS_AFTER_INSTALL,
    WRITTEN,
    Key,
    Results,
)
from benchmarks.scaling import SIZES

_TIMES = (FIRST, AGAIN, STATUS, NEW, REPAIR)
_AMOUNTS = (RESIDENT, IDLE, WRITTEN)
_MOST_GROWTH = 12
_MOST_MEMORY = 80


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
    Goal("Sync with nothing to do, of Stow's", 0.25, _ours(AGAIN), _STOW),
    Goal("Status, of that same time", 0.25, _ours(STATUS), _STOW),
    Goal("New skill linked, of that same time", 0.1, _ours(NEW), _STOW),
    Goal("Deleted link back, of that same time", 0.2, _ours(REPAIR), _STOW),
    Goal("New skill linked, of `rulesync --watch`", 0.1, _ours(NEW), Key(NEW, "rulesync", 1000)),
    Goal("Deleted link back, of that same time", 0.1, _ours(REPAIR), Key(NEW, "rulesync", 1000)),
    Goal("New skill linked beside a `node_modules`, of Stow's", 0.2, Key(NEW, HEAVY, 1000), _STOW),
    Goal("Daemon memory, MiB", 40, _ours(RESIDENT)),
    Goal("The same with every feature in use", 40, Key(RESIDENT, EVERYTHING, 1000)),
    Goal("Idle daemon, % of a core", 0.1, _ours(IDLE)),
    Goal("The same with every feature in use", 0.05, Key(IDLE, EVERYTHING, 1000)),
    Goal("Idle daemon, bytes written", 0, _ours(WRITTEN)),
    Goal("The same with every feature in use", 0, Key(WRITTEN, EVERYTHING, 1000)),
    Goal("50 skills: sync with nothing to do, of Stow's", 0.45, _ours(AGAIN, 50), Key(AGAIN, "stow", 50)),
    Goal("50 skills: status, of that same time", 0.45, _ours(STATUS, 50), Key(AGAIN, "stow", 50)),
    *(Goal(f"10,000 skills, of 1,000: {each}", 10, _ours(each, 10_000), _ours(each)) for each in _TIMES),
    Goal("10,000 skills: daemon memory, MiB", 80, _ours(RESIDENT, 10_000)),
    Goal("Install one skill of many, of `git clone`", 1, Key(ONE_SKILL, "skilld"), Key(ONE_SKILL, CLONE)),
    Goal("Install all of a few, of `git clone`", 4, Key(ALL_SKILLS, "skilld"), Key(ALL_SKILLS, CLONE)),
    Goal("`outdated`, of `status`", 2.5, Key(OUTDATED, "skilld"), Key(STATUS_AFTER_INSTALL, "skilld")),
    Goal("Prompt hook, of `python -c pass`", 4, Key(HOOK, "skilld"), Key(BARE_PYTHON, "skilld")),
    Goal(
        "Prompt hook with a pasted megabyte, of one with 10 kB",
        2,
        Key(HOOK_WITH_PASTE, "skilld"),
        Key(HOOK_WITH_SMALL_PASTE, "skilld"),
    ),
)


def _table(rows: Iterable[Sequence[str]]) -> str:
    head, *body = (f"| {' | '.join(row)} |" for row in rows)
    return "\n".join([head, "|---" * (head.count(" | ") + 1) + "|", *body])


def _goal_row(title: str, most: float, value: float) -> Sequence[str]:
    return title, f"{most:g}", f"{value:.3g}", "yes" if value <= most else "**no**"


def _growth(results: Results) -> dict[str, float]:
    """Return each command's processor time at the larger size, as a multiple of that at the smaller."""
    growth = {}
    for command in (key.measure for key in results.samples if key.tool == PROCESSOR):
        small, large = (results.median(command, PROCESSOR, size) for size in SIZES)
        if small and large:
            growth[command] = large / small
    return growth


def _goal_rows(results: Results) -> Iterator[Sequence[str]]:
    yield "At 1,000 skills, unless stated", "Goal", "Measured", "Met"
    for goal in GOALS:
        value, unit = results.median(*goal.of), results.median(*goal.against) if goal.against else 1
        if value is not None and unit:
            yield _goal_row(goal.title, goal.most, value / unit)
    if growth := _growth(results):
        peaks = {command: results.peaks[Key(command, PROCESSOR, SIZES[-1])] for command in growth}
        for title, most, values in (
            ("Processor time, of that at 100 skills", _MOST_GROWTH, growth),
            ("Peak memory, MiB", _MOST_MEMORY, peaks),
        ):
            worst = max(values, key=values.__getitem__)
            yield _goal_row(f"{title}: the highest, `{worst}`", most, values[worst])


def _cell(results: Results, key: Key) -> str:
    if (median := results.median(*key)) is None:
        return ""
    peak = f"{results.peaks[key]:.0f}" if key in results.peaks else ""
    if key.measure in _AMOUNTS:
        return f"{median:.3g}" + (f", peak {peak}" if peak else "")
    low, high = results.quartiles(key)
    return f"{median:,.0f} ({low:,.0f} to {high:,.0f})" + (f", {peak} MiB" if peak else "")


def _rows(results: Results) -> Iterator[Sequence[str]]:
    sizes = sorted({key.size for key in results.samples if key.size and key.tool != PROCESSOR})
    yield "Measure", "Tool", *(f"{size:,} skills" for size in sizes)
    for measure in (*_TIMES, *_AMOUNTS):
        tools = [
            tool
            for tool in (*results.versions, EVERYTHING, FLOOR_WITH_COPIES, HEAVY)
            if any(Key(measure, tool, s) in results.samples for s in sizes)
        ]
        for tool in tools:
            title = measure if tool == tools[0] else ""
            yield title, tool, *(_cell(results, Key(measure, tool, size)) for size in sizes)


def _install_rows(results: Results) -> Iterator[Sequence[str]]:
    yield "Measure", "Skills in the repositories", "skilld", "`git clone --depth 1`", FLOOR
    for measure, skills in results.offered.items():
        yield (
            measure,
            f"{skills:,}",
            *(_cell(results, Key(measure, tool)) for tool in ("skilld", CLONE, FLOOR)),
        )


def _scaling_rows(results: Results) -> Iterator[Sequence[str]]:
    yield "Processor time of", *(f"{size:,} skills" for size in SIZES), "Ratio"
    for command, growth in _growth(results).items():
        cells = (_cell(results, Key(command, PROCESSOR, size)) for size in SIZES)
        yield f"`{command}`", *cells, f"{growth:.1f}"


def _hook_rows(results: Results) -> Iterator[Sequence[str]]:
    yield "Processor time of", "1,000 skills"
    for measure in (BARE_PYTHON, HOOK, HOOK_WITH_SMALL_PASTE, HOOK_WITH_PASTE):
        if cell := _cell(results, Key(measure, "skilld")):
            yield measure, cell


def markdown(results: Results, machine: str) -> str:
    names = {"Python" if tool in FLOORS else tool: version for tool, version in results.versions.items()}
    versions = ", ".join(map(" ".join, names.items()))
    tables = (list(rows(results)) for rows in (_goal_rows, _rows, _install_rows, _scaling_rows, _hook_rows))
    return "\n\n".join([*(_table(rows) for rows in tables if rows[1:]), f"{machine}. {versions}."]) + "\n"
