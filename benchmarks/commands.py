"""Times whole processes, with the tools in turn."""

import os
import re
import resource
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path

from benchmarks.contenders import Command, Contenders, Setup
from benchmarks.library import generate, let_age, names
from benchmarks.results import AGAIN, FIRST, STATUS, Key, Results

_SLOW = ("skills", "rulesync")
_SLOW_SIZE = 1000  # the largest that they get
_NO_DAEMON = 3  # what `skilld status` exits with here


def run(commands: Sequence[Command], setup: Setup) -> float:
    """Milliseconds for all of them."""
    with (setup.home / "output").open("wb") as output:
        began = time.perf_counter()
        codes = {
            subprocess.call(
                each, env=setup.env, cwd=setup.home, stdin=subprocess.DEVNULL, stdout=output, stderr=output
            )
            for each in commands
        }
        took = time.perf_counter() - began
    if codes - {0, _NO_DAEMON if commands[0][-1] == "status" else 0}:
        raise SystemExit(f"{commands[0]} failed:\n{(setup.home / 'output').read_text()[-2000:]}")
    return took * 1000


def children_milliseconds() -> float:
    """Return the processor time of the children that have ended so far."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return (usage.ru_utime + usage.ru_stime) * 1000


def peak(commands: Sequence[Command], setup: Setup, timer: str) -> float:
    """Through GNU time, as a child of this process would start with this one's peak."""
    file = setup.home / "peaks"
    file.write_text("")
    run(
        [[timer, "--quiet", "--append", f"--output={file}", "--format=%M", *each] for each in commands], setup
    )
    return max(map(int, file.read_text().split())) / 1024


def measure(results: Results, contenders: Contenders, top: Path, sizes: Sequence[int], runs: int) -> None:
    libraries = {size: generate(top / f"library-{size}", size) for size in sizes}
    let_age()
    for size, library in libraries.items():
        _measure_size(results, contenders, library, size, runs if size <= _SLOW_SIZE else max(1, runs // 2))


def _rounds_of_slow_tools(size: int) -> int:
    return 3 if size < _SLOW_SIZE else 1 if size == _SLOW_SIZE else 0


def _measure_size(results: Results, contenders: Contenders, library: Path, size: int, runs: int) -> None:
    """Round 0 warms the caches and gives the peaks. Each round has new homes, and another order.

    The slow tools take seconds, so their round 0 counts too.
    """
    for number in range(runs + 1):
        tools = [t for t in contenders.names if t not in _SLOW or number < _rounds_of_slow_tools(size)]
        tools = tools[number % len(tools) :] + tools[: number % len(tools)]
        print(f"{size:,} skills, round {number} of {runs}", file=sys.stderr)
        # The homes stay until the end: on ext4 a new file is slow to make just after many were deleted.
        homes = library.parent.with_name(f"homes-{size}-{number}")
        setups = {tool: contenders.set_up(tool, homes / tool) for tool in tools}
        for scenario in (FIRST, AGAIN, STATUS):
            for tool, setup in setups.items():
                commands = setup.sync if scenario != STATUS else [setup.status] if setup.status else []
                if not commands:
                    continue
                key = Key(scenario, tool, size)
                library.rename(setup.library)  # one library for all, in each home in turn
                os.sync()
                if number:
                    results.samples[key].append(run(commands, setup))
                else:
                    began = time.perf_counter()
                    results.peaks[key] = peak(commands, setup, contenders.program("time"))
                    if tool in _SLOW:
                        results.samples[key].append((time.perf_counter() - began) * 1000)
                _verify(scenario, tool, setup, size)
                setup.library.rename(library)


def _verify(scenario: str, tool: str, setup: Setup, size: int) -> None:
    said = (setup.home / "output").read_text()
    if scenario != STATUS:
        setup.verify(names(size))
    elif not re.search(rf"(?<![\w/-]){size}(?![\w/-])", said.replace(",", "")):
        raise SystemExit(f"`{tool} status` did not count the skills:\n{said[-2000:]}")
