"""Measures the tools that keep running: how soon they react, and what they cost when busy or idle."""

import json
import os
import re
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path

import psutil

from benchmarks.commands import run
from benchmarks.contenders import Contenders, Setup
from benchmarks.library import generate, let_age, names, write, write_plugin, write_skill
from benchmarks.results import (
    BUSY,
    COPIES,
    EVERYTHING,
    HEAVY,
    HOOKED,
    IDLE,
    NEW,
    REPAIR,
    RESIDENT,
    VARIANTS,
    WRITTEN,
    Key,
    Results,
)
from skilld.skills import COPY_MARKER

_RESCAN = 60
_STARTING_SECONDS = 45  # for the checks that a daemon runs once after its start
_WARM_UP_SECONDS = 60  # the daemon answers the first changes at once, and then slows down
_SECONDS_BETWEEN_EDITS = 5
_MOST_RUNS = 5  # each waits some seconds for the daemon to come to rest
_COPIES = "copies"


def _until(condition: Callable[[], object], patience: float = 300) -> float:
    """Milliseconds."""
    began = time.perf_counter()
    while not condition():
        if time.perf_counter() - began > patience:
            raise SystemExit("A daemon did not do the work.")
        time.sleep(0.001)
    return (time.perf_counter() - began) * 1000


def _cpu(pid: int) -> float:
    """Seconds, of its threads and of its children, whether they have ended or not."""
    own = sum(int(file.read_text().split()[0]) for file in Path(f"/proc/{pid}/task").glob("*/schedstat"))
    ticks = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[13:15]
    living = 0.0
    for child in psutil.Process(pid).children():
        with suppress(OSError, psutil.Error):
            living += _cpu(child.pid)
    return own / 1e9 + sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK") + living


def _field(pid: int, file: str, name: str) -> int:
    lines = Path(f"/proc/{pid}/{file}").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(f"{name}:"))


def _settle(pid: int, seconds: float = 1.2) -> None:
    """Wait until it has done nothing for that long. Its recorder may sleep for a second."""
    before = -1.0
    while abs((now := _cpu(pid)) - before) > 0.005:
        before = now
        time.sleep(seconds)


@contextmanager
def running(setup: Setup) -> Iterator[int]:
    assert setup.watch
    with (setup.home / "daemon output").open("wb") as output:
        process = subprocess.Popen(setup.watch, env=setup.env, cwd=setup.home, stdout=output, stderr=output)
    try:
        _settle(process.pid)
        yield process.pid
        if process.poll() is not None:
            raise SystemExit(f"The daemon in {setup.home} has ended.")
    finally:
        process.terminate()
        process.wait()


def _has(setup: Setup, name: str) -> bool:
    return all(os.path.exists(f"{target}/{name}/SKILL.md") for target in setup.targets)


def _react(results: Results, tool: str, size: int, setup: Setup, pid: int, runs: int) -> None:
    for number in range(runs):
        write_skill(setup.library / (name := f"new-{number}"))
        results.samples[Key(NEW, tool, size)].append(_until(partial(_has, setup, name)))
        _settle(pid)
        if tool != "rulesync":  # which does not watch its targets
            (setup.targets[number % 3] / name).unlink()
            results.samples[Key(REPAIR, tool, size)].append(_until(partial(_has, setup, name)))
            _settle(pid, 0.2)  # there is nothing to record


def _use_everything(setup: Setup, size: int) -> None:
    """The root and a plugin are shared, and a checkout is wired to two agents.

    One skill is behind a trigger shell, one is on demand, and a tenth are in a set that is not in use.
    """
    *_, on_demand, behind_shell = names(size - size // 10)
    placement = {"place": "trigger", "triggers": ["word"], "since": "2026-01-01T00:00:00Z"}
    sets = {"used": ["skill-*[0-4]"], "unused": ["skill-*5"]}
    policy = {"version": 1, "placements": {behind_shell: placement}, "on_demand": [on_demand], "sets": sets}
    write(setup.home / ".config/skilld/policy.json", json.dumps(policy))
    write_plugin(setup.home, 20)
    team = generate(setup.home / "team", 20).parent
    tiers = ("always", "optional")
    records = [
        {"name": name, "tier": tiers[number % 2], "force": True} for number, name in enumerate(names(20))
    ]
    write(team / "skills.json", json.dumps({"skills": records}))
    write(team / "AGENTS.md", "Be brief.\n")
    run([["git", "init", str(team)], setup.skilld("set use used"), setup.skilld("enable plugin:kit")], setup)
    run([setup.skilld("connect", agent, "-C", str(team)) for agent in ("claude", "codex")], setup)


def set_up(contenders: Contenders, top: Path, tool: str, size: int) -> Setup:
    """Return a synced home for a tool, or for one of skilld's `VARIANTS`."""
    print(f"{size:,} skills, the daemon: {tool}", file=sys.stderr)
    home = top / f"{size}-{re.sub('[^a-z]', '', tool)}"
    setup = contenders.set_up("skilld" if tool in VARIANTS else tool, home)
    generate(setup.library.parent, size)
    for each in range(50_000) if tool == HEAVY else ():
        (setup.library / names(size)[-1] / f"node_modules/{each // 50}/{each}").mkdir(parents=True)
    let_age()
    if tool == "rulesync":  # its watch starts with a sync
        return setup
    if tool == EVERYTHING:
        contenders.add_git(home)
        setup.configure("shared = true\n")
    if tool in (COPIES, EVERYTHING):
        setup.configure(f'[[targets]]\npath = "~/{_COPIES}"\nmode = "copy"\n')
    if tool == EVERYTHING:
        _use_everything(setup, size)
    if tool in (HOOKED, EVERYTHING):
        run([setup.skilld("suggest --on --agent claude --yes")], setup)
    run([setup.skilld("sync")], setup)
    if tool in (COPIES, EVERYTHING) and len(list(home.glob(f"{_COPIES}/*/{COPY_MARKER}"))) < size * 0.9:
        raise SystemExit(f"The copies are not in use in {home}.")
    return setup


def measure(
    results: Results, contenders: Contenders, top: Path, sizes: Sequence[int], runs: int, busy_seconds: int
) -> None:
    """One at a time reacts, each on a library of its own. Then some are kept busy side by side."""
    cases = [("skilld", size) for size in sizes] + [(tool, results.size) for tool in VARIANTS]
    cases += [("rulesync", results.size)] if "rulesync" in contenders.names else []
    with ExitStack() as stack:
        busy: dict[str, tuple[Setup, int]] = {}
        for tool, size in cases:
            setup = set_up(contenders, top, tool, size)
            stays = size == results.size and tool in ("skilld", HOOKED, EVERYTHING)
            with ExitStack() as short:
                pid = (stack if stays else short).enter_context(running(setup))
                _until(partial(_has, setup, names(size)[0]))
                _react(results, tool, size, setup, pid, min(runs, 3 if tool == "rulesync" else _MOST_RUNS))
                results.samples[Key(RESIDENT, tool, size)].append(_field(pid, "status", "VmRSS") / 1024)
            if stays:
                busy[tool] = setup, pid
        _keep_busy(results, busy, busy_seconds)


def _keep_busy(results: Results, daemons: dict[str, tuple[Setup, int]], seconds: int) -> None:
    """One skill gets a log line each second, and another an edit every few. The history must get those."""
    print(f"Keeping the daemons busy for {seconds} s", file=sys.stderr)
    logging, edited = names(2)
    began, before = time.monotonic(), {}
    for second in range(_WARM_UP_SECONDS + seconds):
        for tool, (setup, pid) in daemons.items():
            if second == _WARM_UP_SECONDS:
                before[tool] = _cpu(pid)
            is_edit = second % _SECONDS_BETWEEN_EDITS == 0
            for path in (f"{logging}/run.log", *([f"{edited}/SKILL.md"] if is_edit else [])):
                with (setup.library / path).open("a") as file:
                    file.write(f"Line {second}.\n")
        time.sleep(max(0, began + second + 1 - time.monotonic()))
    for tool, (_, pid) in daemons.items():
        results.samples[Key(BUSY, tool, results.size)].append((_cpu(pid) - before[tool]) / seconds * 100)
    for setup, _ in daemons.values():
        run([setup.skilld("history --json", edited)], setup)
        if len(json.loads((setup.home / "output").read_text())["versions"]) < 3:
            raise SystemExit(f"The daemon in {setup.home} did not record the edits.")


@contextmanager
def idling(
    results: Results, contenders: Contenders, top: Path, sizes: Sequence[int], rescans: int
) -> Iterator[None]:
    """Let daemons idle side by side, and wait at the end until they have made this many rescans."""
    cases = [("skilld", size) for size in sizes] + [(EVERYTHING, results.size)]
    cancelled, seconds = threading.Event(), rescans * _RESCAN

    def watch(tool: str, size: int, pid: int) -> None:
        cancelled.wait(_STARTING_SECONDS)
        while psutil.Process(pid).children() and not cancelled.wait(1):
            pass  # what a child has written counts as the daemon's when it ends
        cpu, written = _cpu(pid), _field(pid, "io", "wchar")
        cancelled.wait(seconds)
        results.samples[Key(IDLE, tool, size)].append((_cpu(pid) - cpu) / seconds * 100)
        results.samples[Key(WRITTEN, tool, size)].append(_field(pid, "io", "wchar") - written)

    with ExitStack() as stack, ThreadPoolExecutor(len(cases)) as pool:
        try:
            watches = [
                pool.submit(watch, *case, stack.enter_context(running(set_up(contenders, top, *case))))
                for case in cases
            ]
            yield
            print("Waiting for the idle daemons", file=sys.stderr)
            for each in watches:
                each.result()
        finally:
            cancelled.set()
