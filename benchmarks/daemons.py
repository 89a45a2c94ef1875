"""Measures the tools that keep running: how soon they react, and what they cost when idle."""

import json
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

from benchmarks.commands import run
from benchmarks.contenders import Contenders, Setup
from benchmarks.library import generate, names, write_skill
from benchmarks.results import (
    EVERYTHING,
    FLOOR,
    FLOOR_WITH_COPIES,
    HEAVY,
    IDLE,
    NEW,
    REPAIR,
    RESIDENT,
    WRITTEN,
    Key,
    Results,
)
from skilld.skills import COPY_MARKER

RESCAN = 60
# After many changes in a row, the daemon puts off its next leak scan for up to 150 s. That is not idle cost.
_SETTLE_SECONDS = 160
_RULESYNC_RUNS = 3
_COPIES = "copies"
_COPY_COUNT = 900


def _until(condition: Callable[[], object], patience: float = 300) -> float:
    """Milliseconds."""
    began = time.perf_counter()
    while not condition():
        if time.perf_counter() - began > patience:
            raise SystemExit("A daemon did not do the work.")
        time.sleep(0.001)
    return (time.perf_counter() - began) * 1000


def _cpu(pid: int) -> float:
    """Seconds, of its threads and of the children that it has waited for."""
    own = sum(int(file.read_text().split()[0]) for file in Path(f"/proc/{pid}/task").glob("*/schedstat"))
    ticks = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[13:15]
    return own / 1e9 + sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")


def _field(pid: int, file: str, name: str) -> int:
    lines = Path(f"/proc/{pid}/{file}").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(f"{name}:"))


def _settle(pid: int) -> None:
    before = -1.0
    while (now := _cpu(pid)) - before > 0.005:
        before = now
        time.sleep(0.3)


@contextmanager
def _running(setup: Setup) -> Iterator[int]:
    assert setup.watch
    with (setup.home / "daemon output").open("wb") as output:
        process = subprocess.Popen(setup.watch, env=setup.env, cwd=setup.home, stdout=output, stderr=output)
    try:
        _settle(process.pid)
        yield process.pid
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
            (setup.targets[number % 3] / (name := names(size)[number])).unlink()
            results.samples[Key(REPAIR, tool, size)].append(_until(partial(_has, setup, name)))
            _settle(pid)


def _use_everything(setup: Setup) -> None:
    """The root is shared, a skill is behind a trigger shell, and a checkout is wired to two agents.

    One of two sets is in use, and a fourth target gets copies. The history is on in every case.
    """
    with (setup.home / ".config/skilld/config.toml").open("a") as config:
        config.write(f'shared = true\n[[targets]]\npath = "~/{_COPIES}"\nmode = "copy"\n')
    placement = {"place": "trigger", "triggers": ["word"], "since": "2026-01-01T00:00:00Z"}
    policy = {"version": 1, "placements": {names(100)[-1]: placement}}
    (setup.home / ".config/skilld/policy.json").write_text(json.dumps(policy))
    (setup.home / "bin").mkdir()
    (setup.home / "bin/git").symlink_to(shutil.which("git") or "git")
    team = generate(setup.home / "team", 20).parent
    tiers = ("always", "optional")
    records = [
        {"name": name, "tier": tiers[number % 2], "force": True} for number, name in enumerate(names(20))
    ]
    (team / "skills.json").write_text(json.dumps({"skills": records}))
    (team / "AGENTS.md").write_text("Be brief.\n")
    skilld = setup.sync[0][0]
    run([[skilld, "set", "add", "used", "skill-00[0-4]*"]], setup)
    run([[skilld, "set", "add", "unused", "skill-009*"], [skilld, "set", "use", "used"]], setup)
    if len(list(setup.home.glob(f"{_COPIES}/*/{COPY_MARKER}"))) != _COPY_COUNT:
        raise SystemExit(f"The sets and the copies are not in use in {setup.home}.")
    run([["git", "init", str(team)]], setup)
    run([[skilld, "connect", agent, "-C", str(team)] for agent in ("claude", "codex")], setup)


def measure(
    results: Results, contenders: Contenders, top: Path, sizes: Sequence[int], runs: int, idle: int
) -> None:
    """One at a time reacts, each on a library of its own. Then skilld's daemons idle side by side."""
    cases: list[tuple[str, int]] = [
        (tool, size)
        for size in sizes
        for tool in ("skilld", "rulesync")
        if tool == "skilld" or (size <= 1000 and tool in contenders.names)
    ]
    cases += [(EVERYTHING, 1000), (HEAVY, 1000)] if 1000 in sizes else []
    with ExitStack() as stack:
        idlers: dict[tuple[str, int], int] = {}
        for number, (tool, size) in enumerate(cases):
            print(f"{size:,} skills, the daemon of {tool}", file=sys.stderr)
            setup = contenders.set_up(tool.partition(",")[0], top / f"daemon-{number}")
            generate(setup.library.parent, size)
            if tool == EVERYTHING:
                _use_everything(setup)
            for each in range(50_000) if tool == HEAVY else ():
                (setup.library / names(size)[-1] / f"node_modules/{each // 50}/{each}").mkdir(parents=True)
            time.sleep(2)
            run(setup.sync, setup)
            with ExitStack() as short:
                pid = (short if tool == "rulesync" else stack).enter_context(_running(setup))
                _react(
                    results, tool, size, setup, pid, min(runs, _RULESYNC_RUNS) if tool == "rulesync" else runs
                )
                if tool == "rulesync":
                    _weigh(results, tool, size, pid)
                else:
                    idlers[tool, size] = pid
        for tool in (FLOOR, FLOOR_WITH_COPIES) if 1000 in sizes else ():
            setup = _set_up_floor(contenders, top / tool, with_copies=tool == FLOOR_WITH_COPIES)
            idlers[tool, 1000] = stack.enter_context(_running(setup))
        _idle(results, idlers, idle)


def _set_up_floor(contenders: Contenders, home: Path, with_copies: bool) -> Setup:
    """The copies are as many as with every feature in use."""
    setup = contenders.set_up(FLOOR, home)
    generate(setup.library.parent, 1000)
    script = Path(__file__).with_name("daemon_floor.py")
    watch = [contenders.program("python"), str(script), str(RESCAN), str(setup.library)]
    if with_copies:
        watch.append(str(home / _COPIES))
        for name in names(_COPY_COUNT):
            shutil.copytree(setup.library / name, home / _COPIES / name)
            (home / _COPIES / name / COPY_MARKER).touch()
    return setup._replace(watch=watch)


def _weigh(results: Results, tool: str, size: int, pid: int) -> None:
    results.samples[Key(RESIDENT, tool, size)].append(_field(pid, "status", "VmRSS") / 1024)
    results.peaks[Key(RESIDENT, tool, size)] = _field(pid, "status", "VmHWM") / 1024


def _idle(results: Results, idlers: dict[tuple[str, int], int], rescans: int) -> None:
    print(f"Idling through {rescans} rescans, after {_SETTLE_SECONDS} s to settle", file=sys.stderr)
    time.sleep(_SETTLE_SECONDS if rescans else 0)
    before = {case: (_cpu(pid), _field(pid, "io", "wchar")) for case, pid in idlers.items()}
    time.sleep(rescans * RESCAN)
    for case, pid in idlers.items():
        _weigh(results, *case, pid)
        if rescans:
            results.samples[Key(IDLE, *case)].append((_cpu(pid) - before[case][0]) / (rescans * RESCAN) * 100)
            results.samples[Key(WRITTEN, *case)].append(_field(pid, "io", "wchar") - before[case][1])
