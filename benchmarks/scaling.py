"""Measures how each command's processor time and memory grow with the library."""

import json
import os
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from benchmarks.commands import children_milliseconds, peak, run
from benchmarks.contenders import Contenders, Setup
from benchmarks.library import generate, let_age, names, write_plugin
from benchmarks.results import PROCESSOR, Key, Results


def _steps(setup: Setup, size: int) -> Iterator[tuple[str, list[str]]]:
    """Yield each command and its arguments, when the one before has run. Most work on every skill."""
    one = names(size)[0]
    source = generate(setup.home / "source", size)
    yield "install --all", [str(source), "--yes"]
    setup.verify(names(size))
    yield "outdated", []
    yield "delete", ["*", "--yes"]
    setup.verify([])
    generate(setup.targets[0].parent, size)
    yield "adopt --all", ["--yes"]
    setup.verify(names(size))
    let_age()
    for command in ("sync", "status", "list", "check links", "check lint", "check capabilities"):
        yield command, []
    yield "check leaks", [str(setup.library)]
    for command in ("search", "suggest"):
        yield command, [f"review the draft of the report with {one}"]
        if one not in (setup.home / "output").read_text():
            raise SystemExit(f"`skilld {command}` did not find {one} in {setup.home}.")
    for command in ("load", "show", "why", "history"):
        yield command, [one]
    yield "export", ["*", "--to", "exported"]
    yield "disable", ["*"]
    setup.verify([])
    yield "enable", ["*"]
    yield "disable --agent", ["claude", "*"]
    run([setup.skilld("enable *")], setup)
    yield "set add", ["all", "*"]
    yield "set use", ["all"]
    yield "rename", [one, "renamed", "--yes"]
    run([setup.skilld("undo --yes"), setup.skilld("delete * --yes")], setup)
    yield "undo", ["--yes"]
    setup.verify(names(size))
    write_plugin(setup.home, size // 10)
    yield "enable plugin:kit", []
    run([setup.skilld("disable plugin:kit")], setup)
    yield "suggest --on", ["--agent", "claude", "--yes"]
    yield "slim fit", ["--tokens", str(3 * size), "--yes"]
    if len(os.listdir(setup.targets[0])) >= size:
        raise SystemExit(f"`skilld slim fit` did not do the work in {setup.home}.")
    run([setup.skilld("undo --yes")], setup)
    setup.verify(names(size))
    yield "slim audit", []
    yield "slim review", ["--complete", *(f"--set={name}=trigger:{name},word" for name in names(size))]
    yield "slim plan", ["--json"]
    yield "slim apply", [json.loads((setup.home / "output").read_text())["id"], "--yes"]
    if any(path.resolve().parent == setup.library for path in setup.targets[0].iterdir()):
        raise SystemExit(f"`skilld slim apply` did not do the work in {setup.home}.")
    yield "eject", ["--yes"]


def measure(results: Results, contenders: Contenders, top: Path, sizes: Sequence[int], runs: int) -> None:
    """Each round has a new home."""
    timer = contenders.program("time")
    for number in range(runs):
        for size in sizes:
            print(f"{size:,} skills, each command, round {number + 1} of {runs}", file=sys.stderr)
            setup = contenders.set_up_with_git(top / f"home-{size}-{number}")
            for command, arguments in _steps(setup, size):
                key, before = Key(command, PROCESSOR, size), children_milliseconds()
                memory = peak([setup.skilld(command, *arguments)], setup, timer)
                results.samples[key].append(children_milliseconds() - before)
                results.peaks[key] = max(memory, results.peaks.get(key, 0))
