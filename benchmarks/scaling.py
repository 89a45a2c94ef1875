"""Measures how each command's processor time and memory grow with the library."""

import json
import resource
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.commands import peak
from benchmarks.contenders import Contenders, Setup
from benchmarks.library import generate, names
from benchmarks.results import PROCESSOR, Key, Results

SIZES = (100, 1000)


def _steps(setup: Setup, size: int) -> Iterator[tuple[str, list[str]]]:
    """Yield each command and its arguments, when the one before has run. Most work on every skill."""
    one = names(size)[0]
    yield "adopt", ["--all", "--yes"]
    setup.verify(names(size))
    time.sleep(2)  # skilld reads a file again for as long as an edit could share its clock tick
    for command in ("sync", "status", "list", "check links", "check lint", "check capabilities"):
        yield command, []
    yield "check leaks", [str(setup.library)]
    yield "search", ["review"]
    for command in ("show", "why", "history"):
        yield command, [one]
    yield "export", ["*", "--to", "exported"]
    yield "disable", ["*"]
    setup.verify([])
    yield "enable", ["*"]
    yield "set add", ["all", "*"]
    yield "set use", ["all"]
    yield "delete", ["*", "--yes"]
    setup.verify([])
    yield "undo", ["--yes"]
    setup.verify(names(size))
    yield "slim audit", []
    yield "slim review", ["--complete", *(f"--set={name}=trigger:{name},word" for name in names(size))]
    yield "slim plan", ["--json"]
    yield "slim apply", [json.loads((setup.home / "output").read_text())["id"], "--yes"]
    if any(path.resolve().parent == setup.library for path in setup.targets[0].iterdir()):
        raise SystemExit(f"`skilld slim apply` did not do the work in {setup.home}.")
    yield "eject", ["--yes"]


def children_milliseconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return (usage.ru_utime + usage.ru_stime) * 1000


def measure(results: Results, contenders: Contenders, top: Path, runs: int) -> None:
    """Each round has a new home, where the skills start out in one agent's folder."""
    skilld, timer = contenders.program("skilld"), contenders.program("time")
    for number in range(runs):
        for size in SIZES:
            print(f"{size:,} skills, each command, round {number + 1} of {runs}", file=sys.stderr)
            setup = contenders.set_up_with_git(top / f"home-{size}-{number}")
            generate(setup.targets[0].parent, size)
            for command, arguments in _steps(setup, size):
                key, before = Key(command, PROCESSOR, size), children_milliseconds()
                memory = peak([[skilld, *command.split(), *arguments]], setup, timer)
                results.samples[key].append(children_milliseconds() - before)
                results.peaks[key] = max(memory, results.peaks.get(key, 0))
