"""Measures the processor time of what runs at every prompt or Tab, in turn with a bare Python."""

import json
import os
import random
import subprocess
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from benchmarks import daemons
from benchmarks.commands import children_milliseconds
from benchmarks.contenders import Command, Contenders, Setup
from benchmarks.library import names, words
from benchmarks.results import (
    BARE_PYTHON,
    COMPLETION,
    HOOK,
    HOOK_WITH_PASTE,
    HOOK_WITH_SMALL_PASTE,
    HOOKED,
    SHORT_STATUS,
    Key,
    Results,
)

_QUIET_SECONDS = 15  # the daemon stores its verdict a little after its last pass


class _Call(NamedTuple):
    measure: str
    command: Command
    answer: str = ""  # what it must print, so that one which fails in silence cannot pass for a quick one
    stdin: str = ""
    env: Mapping[str, str] = {}


def _calls(contenders: Contenders, setup: Setup, name: str) -> Iterator[_Call]:
    yield _Call(BARE_PYTHON, [contenders.program("python"), "-c", "pass"])
    yield _Call(SHORT_STATUS, setup.skilld("status --short"))
    line = f"skilld why {name[:-1]}"
    shell = {"_ARGCOMPLETE": "1", "_ARGCOMPLETE_STDOUT_FILENAME": "/dev/stdout", "COMP_LINE": line}
    yield _Call(COMPLETION, setup.skilld(""), name, env=shell | {"COMP_POINT": str(len(line))})
    settings = json.loads((setup.home / ".claude/settings.json").read_text())
    hook = ["sh", "-c", settings["hooks"]["UserPromptSubmit"][0]["hooks"][0]["command"]]
    dice = random.Random(name)
    request = f"{words(dice, 20)}, with {name}"
    for measure, size in ((HOOK, 0), (HOOK_WITH_SMALL_PASTE, 10_000), (HOOK_WITH_PASTE, 1 << 20)):
        prompt = f"{words(dice, size // 4)[:size]}\n{request}".lstrip()
        event = {"prompt": prompt, "cwd": str(setup.home), "session_id": f"{size} {name}"}
        yield _Call(measure, hook, name, json.dumps(event), {"PATH": os.defpath})


def measure(results: Results, contenders: Contenders, top: Path, runs: int) -> None:
    """The daemon runs, as it does for a user. The first round warms the caches."""
    setup = daemons.set_up(contenders, top, HOOKED, results.size)
    with daemons.running(setup):
        time.sleep(_QUIET_SECONDS)
        for number, name in enumerate(names(runs + 1)):
            for call in _calls(contenders, setup, name):
                env, before = {**setup.env, **call.env}, children_milliseconds()
                done = subprocess.run(
                    call.command, input=call.stdin, env=env, cwd=setup.home, capture_output=True, text=True
                )
                took = children_milliseconds() - before
                if done.returncode or call.answer not in done.stdout:
                    raise SystemExit(f"{call.measure} failed in {setup.home}:\n{done.stdout}{done.stderr}")
                if number:
                    results.samples[Key(call.measure, "skilld", results.size)].append(took)
