"""Measures the processor time of the prompt hook's whole process, in turn with a Python that does nothing."""

import json
import os
import random
import subprocess
import time
from pathlib import Path

from benchmarks.commands import run
from benchmarks.contenders import Contenders
from benchmarks.library import generate, names, words
from benchmarks.results import BARE_PYTHON, HOOK, HOOK_WITH_PASTE, HOOK_WITH_SMALL_PASTE, Key, Results
from benchmarks.scaling import children_milliseconds

_SIZE = 1000


def measure(results: Results, contenders: Contenders, top: Path, runs: int) -> None:
    """Each prompt names a skill, so that a hook which fails in silence cannot pass for a quick one."""
    setup, skilld = contenders.set_up("skilld", top), contenders.program("skilld")
    generate(setup.library.parent, _SIZE)
    time.sleep(2)  # skilld reads a file again for as long as an edit could share its clock tick
    run([*setup.sync, [skilld, "suggest", "--on", "--agent", "claude", "--yes"]], setup)
    settings = json.loads((setup.home / ".claude/settings.json").read_text())
    hook = ["sh", "-c", settings["hooks"]["UserPromptSubmit"][0]["hooks"][0]["command"]]
    dice, env = random.Random(0), {**setup.env, "PATH": os.defpath}
    for number, name in enumerate(names(runs + 1)):
        request = f"{words(dice, 20)}, with {name}"
        for measured, command, prompt in (
            (BARE_PYTHON, [contenders.program("python"), "-c", "pass"], ""),
            (HOOK, hook, request),
            (HOOK_WITH_SMALL_PASTE, hook, f"{words(dice, 2_500)[:10_000]}\n{request}"),
            (HOOK_WITH_PASTE, hook, f"{words(dice, 250_000)[: 1 << 20]}\n{request}"),
        ):
            event = {"prompt": prompt, "cwd": str(setup.home), "session_id": f"{measured} {number}"}
            before = children_milliseconds()
            done = subprocess.run(command, input=json.dumps(event), env=env, capture_output=True, text=True)
            if prompt and name not in done.stdout:
                raise SystemExit(f"The hook did not offer {name} in {setup.home}.")
            if number:  # the first round warms the caches
                results.samples[Key(measured, "skilld")].append(children_milliseconds() - before)
