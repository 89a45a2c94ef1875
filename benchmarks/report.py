"""The results as Markdown tables, and how they stand against the goals."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from benchmarks.results import (
    AGAIN,
    ALL_SKILLS,
    AT_EVERY_PROMPT,
    BARE_PYTHON,
    BUSY,
    CLONE,
    COMPLETION,
    COPIES,
    EVERYTHING,
    FIRST,
    HEAVY,
    HOOK,
    HOOK_WITH_PASTE,
    HOOK_WITH_SMALL_PASTE,
    HOOKED,
    IDLE,
    NEW,
    ONE_SKILL,
    OUTDATED,
    PROCESSOR,
    REPAIR,
    RESIDENT,
    SHORT_STATUS,
    STATUS,
    STATUS_AFTER_INSTALL,
    VARIANTS,
    WRITTEN,
    Key,
    Results,
)

_SYNCS = (FIRST, AGAIN, STATUS)
_MOST_GROWTH = 12
_MOST_MEMORY = 80

Rows = Iterator[Sequence[str]]


class Goal(NamedTuple):
    title: str
    most: float
    of: Key
    against: Key | None = None


def _goals(size: int) -> Iterator[Goal]:
    def ours(measure: str, tool: str = "skilld", skills: int = size) -> Key:
        return Key(measure, tool, skills)

    stow, python, rulesync = ours(AGAIN, "stow"), ours(BARE_PYTHON), ours(NEW, "rulesync")
    most: float
    for measure, most in ((SHORT_STATUS, 3), (COMPLETION, 3), (HOOK, 4)):
        yield Goal(f"{measure}, of {BARE_PYTHON}", most, ours(measure), python)
    yield Goal("The hook with 1 MiB pasted, of 10 kB", 2, ours(HOOK_WITH_PASTE), ours(HOOK_WITH_SMALL_PASTE))
    yield Goal(f"Busy daemon {HOOKED}, % of a core", 2, ours(BUSY, HOOKED))
    yield Goal(f"New skill linked {COPIES}, of that without", 1.5, ours(NEW, COPIES), ours(NEW))
    for tool, memory, idle in (("skilld", 40, 0.1), (EVERYTHING, 42, 0.05)):
        title = "with links alone" if tool == "skilld" else tool
        yield Goal(f"Daemon {title}, MiB", memory, ours(RESIDENT, tool))
        yield Goal(f"Idle daemon {title}, % of a core", idle, ours(IDLE, tool))
        yield Goal(f"Idle daemon {title}, bytes written", 0, ours(WRITTEN, tool))
    yield Goal("First sync, of Stow's", 0.8, ours(FIRST), ours(FIRST, "stow"))
    for measure, most in ((AGAIN, 0.25), (STATUS, 0.25), (NEW, 0.1), (REPAIR, 0.2)):
        yield Goal(f"{measure.capitalize()}, of Stow's no-change", most, ours(measure), stow)
    yield Goal(f"New skill linked {HEAVY}, of Stow's no-change", 0.2, ours(NEW, HEAVY), stow)
    yield Goal("New skill linked, of `rulesync --watch`", 0.1, ours(NEW), rulesync)
    for measure in (AGAIN, STATUS):
        title = f"50 skills: {measure}, of Stow's no-change"
        yield Goal(title, 0.45, ours(measure, skills=50), Key(AGAIN, "stow", 50))
    for measure in (*_SYNCS, NEW, REPAIR):
        yield Goal(f"Ten times the skills: {measure}", 10, ours(measure, skills=size * 10), ours(measure))
    yield Goal("10,000 skills: daemon memory, MiB", 80, ours(RESIDENT, skills=10_000))
    for measure, most in ((ONE_SKILL, 1), (ALL_SKILLS, 5)):
        yield Goal(f"{measure}, of `git clone`", most, Key(measure, "skilld"), Key(measure, CLONE))
    yield Goal("`outdated`, of `status`", 2.5, Key(OUTDATED, "skilld"), Key(STATUS_AFTER_INSTALL, "skilld"))


def _table(rows: Iterable[Sequence[str]]) -> str:
    head, *body = (f"| {' | '.join(row)} |" for row in rows)
    return "\n".join([head, "|---" * (head.count(" | ") + 1) + "|", *body])


def _goal_row(title: str, most: float, value: float) -> Sequence[str]:
    return title, f"{most:g}", f"{value:.3g}", "yes" if value <= most else "**no**"


def _commands(results: Results) -> list[str]:
    return [key.measure for key in results.samples if (key.tool, key.size) == (PROCESSOR, results.size)]


def _highest(results: Results) -> Iterator[tuple[str, float]]:
    """Yield the command whose processor time grows most with ten times the skills, and then the largest."""
    growth, peaks = {}, {}
    for command in _commands(results):
        small, large = (
            results.median(command, PROCESSOR, each) for each in (results.size // 10, results.size)
        )
        if small and large:
            growth[command] = large / small
            peaks[command] = results.peaks[Key(command, PROCESSOR, results.size)]
    return (max(values.items(), key=lambda item: item[1]) for values in (growth, peaks) if values)


def _goal_rows(results: Results) -> Rows:
    yield f"At {results.size:,} skills, unless stated", "Goal", "Measured", "Met"
    for goal in _goals(results.size):
        value, unit = results.median(*goal.of), results.median(*goal.against) if goal.against else 1
        if value is not None and unit:
            yield _goal_row(goal.title, goal.most, value / unit)
    limits = {"Ten times the skills: processor time": _MOST_GROWTH, "Peak memory, MiB": _MOST_MEMORY}
    for (title, most), (command, value) in zip(limits.items(), _highest(results), strict=False):
        yield _goal_row(f"{title}, at most in `{command}`", most, value)


def goals(results: Results) -> str:
    return _table(_goal_rows(results))


class _Tables:
    def __init__(self, results: Results, spread: bool) -> None:
        self._results, self._spread = results, spread

    def _cell(self, measure: str, tool: str, size: int = 0) -> str:
        key = Key(measure, tool, size)
        if (median := self._results.median(*key)) is None:
            return ""
        if measure in (BUSY, IDLE):
            return f"{float(f'{median:.2g}'):g}%"
        if not self._spread or len(self._results.samples[key]) == 1:
            return f"{median:,.0f}"
        low, high = self._results.quartiles(key)
        return f"{median:,.0f} ({low:,.0f} to {high:,.0f})"

    def _cases(self, tools: Iterable[str], *measures: str) -> list[tuple[str, int]]:
        """Return each tool with each size at which it has one of the measures."""
        measured = {(key.tool, key.size) for key in self._results.samples if key.measure in measures}
        return [case for tool in tools for case in sorted(measured) if case[0] == tool]

    def syncs(self) -> Rows:
        yield "Sync", "Skills", "First", "Nothing to do", "`status`", "Peak MiB"
        for tool, size in self._cases(self._results.versions, FIRST):
            peak = max(self._results.peaks.get(Key(each, tool, size), 0) for each in _SYNCS)
            yield tool, f"{size:,}", *(self._cell(each, tool, size) for each in _SYNCS), f"{peak:.0f}"

    def daemons(self) -> Rows:
        measures = (NEW, REPAIR, RESIDENT, BUSY, IDLE)
        yield "Daemon", "Skills", "New skill linked", "Deleted link back", "MiB", "Busy", "Idle"
        for tool, size in self._cases(("skilld", *VARIANTS, "rulesync"), *measures):
            yield tool, f"{size:,}", *(self._cell(each, tool, size) for each in measures)

    def prompts(self) -> Rows:
        yield f"At every prompt, with {self._results.size:,} skills", "Processor time"
        for measure in AT_EVERY_PROMPT:
            if cell := self._cell(measure, "skilld", self._results.size):
                yield measure, cell

    def installs(self) -> Rows:
        yield "From git", "Skills", "skilld", "`git clone --depth 1`"
        for measure, skills in self._results.offered.items():
            yield measure, f"{skills:,}", self._cell(measure, "skilld"), self._cell(measure, CLONE)

    def scaling(self) -> Rows:
        sizes = (self._results.size // 10, self._results.size)
        yield "Processor time", *(f"{size:,} skills" for size in sizes)
        for command in _commands(self._results):
            yield f"`{command}`", *(self._cell(command, PROCESSOR, size) for size in sizes)


def _sentences(results: Results) -> Iterator[str]:
    if highest := list(_highest(results)):
        (steepest, growth), (largest, peak) = highest
        yield f"Ten times the skills cost at most {growth:.1f} times as much, in `{steepest}`."
        yield f"The highest peak is {peak:.0f} MiB, in `{largest}`."
    if written := [samples[0] for key, samples in results.samples.items() if key.measure == WRITTEN]:
        yield f"The idle daemons wrote {sum(written):,.0f} bytes."


def figures(results: Results, machine: str, spread: bool) -> str:
    """Return the medians. With `spread` they have their quartiles."""
    tables = _Tables(results, spread)
    parts = map(
        list, (tables.syncs(), tables.daemons(), tables.prompts(), tables.installs(), tables.scaling())
    )
    versions = ", ".join(map(" ".join, results.versions.items()))
    ending = "\n".join([*_sentences(results), f"Measured on {machine}, with {versions}."])
    return "\n\n".join([*(_table(rows) for rows in parts if rows[1:]), ending]) + "\n"
