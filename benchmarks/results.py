"""What was measured."""

import statistics
from collections import defaultdict
from typing import NamedTuple

FIRST, AGAIN, STATUS = "first sync", "sync, nothing to do", "status"
NEW, REPAIR = "new skill linked", "deleted link back"
RESIDENT, BUSY, IDLE, WRITTEN = "memory", "busy", "idle", "written when idle"
ONE_SKILL, ALL_SKILLS = "`install` of one", "`install --all`"
OUTDATED, STATUS_AFTER_INSTALL = "`outdated`", "`status` there"
CLONE, PROCESSOR = "git clone", "skilld, processor time"
AT_EVERY_PROMPT = BARE_PYTHON, SHORT_STATUS, COMPLETION, HOOK, HOOK_WITH_SMALL_PASTE, HOOK_WITH_PASTE = (
    "`python -c pass`",
    "`status --short`",
    "Completing a name",
    "The prompt hook",
    "With 10 kB pasted",
    "With 1 MiB pasted",
)
# The daemon's setups besides "skilld", which has links and the history.
VARIANTS = HOOKED, COPIES, HEAVY, EVERYTHING = (
    "with the hook",
    "with copies",
    "with `node_modules`",
    "with every feature",
)


class Key(NamedTuple):
    measure: str
    tool: str
    size: int = 0  # of the generated library, for a measure that uses it


class Results:
    def __init__(self, size: int) -> None:
        self.samples: defaultdict[Key, list[float]] = defaultdict(list)  # times are in milliseconds
        self.peaks: dict[Key, float] = {}  # MiB
        self.size = size  # of the library that the goals and most figures are about
        self.versions: dict[str, str] = {}
        self.offered: dict[str, int] = {}  # by measure: how many skills its repositories have

    def median(self, measure: str, tool: str, size: int) -> float | None:
        samples = self.samples.get(Key(measure, tool, size))
        return statistics.median(samples) if samples else None

    def quartiles(self, key: Key) -> tuple[float, float]:
        samples = self.samples[key]
        low, _, high = statistics.quantiles(samples, method="inclusive") if len(samples) > 1 else samples * 3
        return low, high
