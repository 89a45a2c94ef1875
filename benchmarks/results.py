"""What was measured."""

import statistics
from collections import defaultdict
from typing import NamedTuple

FIRST, AGAIN, STATUS = "first sync", "sync, nothing to do", "status"
NEW, REPAIR = "new skill linked", "deleted link back"
RESIDENT, IDLE, WRITTEN = "memory (MiB)", "idle CPU (%)", "idle writes (bytes)"
ONE_SKILL, ALL_SKILLS = "install one skill", "install all skills"
OUTDATED, STATUS_AFTER_INSTALL = "outdated, nothing new", "status, with those skills"
CLONE, PROCESSOR = "git clone", "skilld, processor time"
HOOK, HOOK_WITH_PASTE, BARE_PYTHON = "prompt hook", "prompt hook, pasted megabyte", "python -c pass"
HOOK_WITH_SMALL_PASTE = "prompt hook, pasted 10 kB"
EVERYTHING, HEAVY = "skilld, every feature", "skilld, node_modules"
FLOOR, FLOOR_WITH_COPIES = "floor + libraries", "floor + libraries, copies"


class Key(NamedTuple):
    measure: str
    tool: str
    size: int = 0  # of the generated library, for a measure that uses it


class Results:
    def __init__(self) -> None:
        self.samples: defaultdict[Key, list[float]] = defaultdict(list)  # times are in milliseconds
        self.peaks: dict[Key, float] = {}  # MiB
        self.versions: dict[str, str] = {}
        self.offered: dict[str, int] = {}  # by measure: how many skills its repositories have

    def median(self, measure: str, tool: str, size: int) -> float | None:
        samples = self.samples.get(Key(measure, tool, size))
        return statistics.median(samples) if samples else None

    def quartiles(self, key: Key) -> tuple[float, float]:
        samples = self.samples[key]
        low, _, high = statistics.quantiles(samples, method="inclusive") if len(samples) > 1 else samples * 3
        return low, high
