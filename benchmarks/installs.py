"""Times `install` beside `git clone`, and `outdated` beside `status`."""

import json
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from benchmarks.commands import peak, run
from benchmarks.contenders import Command, Contenders, Setup
from benchmarks.library import let_age
from benchmarks.repositories import generate_repository, serve
from benchmarks.results import (
    ALL_SKILLS,
    CLONE,
    ONE_SKILL,
    OUTDATED,
    STATUS_AFTER_INSTALL,
    Key,
    Results,
)

LARGE, SMALL = 560, 18  # skills in the generated repositories
_FOLLOWED = (18, 14, 38, 60)  # skills in each repository that `outdated` asks


def measure(
    results: Results, contenders: Contenders, top: Path, runs: int, given: Sequence[Path] | None
) -> None:
    """`given` are a large and a small repository, to use in place of generated ones."""
    large, small = given or (
        generate_repository(top / "large", LARGE, files=10, file_bytes=11_000),
        generate_repository(top / "small", SMALL, files=22, file_bytes=25_000),
    )
    for case, repository in ((ONE_SKILL, large), (ALL_SKILLS, small)):
        url = serve(repository, top / case / "repository.git")
        _measure_install(results, contenders, top / case, case, url, runs)
    _measure_outdated(results, contenders, top / OUTDATED, runs)


def _json_of(command: Command, setup: Setup) -> Any:
    run([[*command, "--json"]], setup)
    return json.loads((setup.home / "output").read_text())


def _sample(
    results: Results, contenders: Contenders, key: Key, command: Command, setup: Setup, number: int
) -> None:
    """Round 0 warms the caches and gives the peak."""
    os.sync()
    if number:
        results.samples[key].append(run([command], setup))
    else:
        results.peaks[key] = peak([command], setup, contenders.program("time"))


def _measure_install(
    results: Results, contenders: Contenders, top: Path, case: str, url: str, runs: int
) -> None:
    skilld = contenders.program("skilld")
    listed = _json_of([skilld, "install", url, "--list"], contenders.set_up_with_git(top / "listing"))
    offered = sorted({skill["name"] for skill in listed["skills"]})
    results.offered[case] = len(offered)
    choice = offered[len(offered) // 2] if case == ONE_SKILL else "--all"
    commands = {
        "skilld": [skilld, "install", url, choice, "--yes"],
        CLONE: [contenders.program("git"), "clone", "--quiet", "--depth=1", url, "clone"],
    }
    for number in range(runs + 1):
        print(f"{case}, round {number} of {runs}", file=sys.stderr)
        setup = contenders.set_up_with_git(top / f"home-{number}")
        for tool in sorted(commands, reverse=number % 2 == 1):
            _sample(results, contenders, Key(case, tool), commands[tool], setup, number)
        installed = [path.parent.name for path in setup.library.glob("*/SKILL.md")]
        if not installed or any(
            not (target / name / "SKILL.md").exists() for target in setup.targets for name in installed
        ):
            raise SystemExit(f"`skilld install` did not do the work in {setup.home}.")


def _measure_outdated(results: Results, contenders: Contenders, top: Path, runs: int) -> None:
    skilld, setup = contenders.program("skilld"), contenders.set_up_with_git(top / "home")
    for number, skills in enumerate(_FOLLOWED):
        repository = generate_repository(top / f"source-{number}", skills, files=4, file_bytes=11_000)
        run([[skilld, "install", serve(repository, top / f"{number}.git"), "--all", "--yes"]], setup)
    states = [skill["state"] for skill in _json_of([skilld, "outdated"], setup)["skills"]]
    if states != ["current"] * sum(_FOLLOWED):
        raise SystemExit(f"`skilld outdated` did not find every skill up to date in {setup.home}.")
    results.offered |= {OUTDATED: len(states), STATUS_AFTER_INSTALL: len(states)}
    let_age()
    run(setup.sync, setup)
    for number in range(runs + 1):
        print(f"{OUTDATED}, round {number} of {runs}", file=sys.stderr)
        for case, command in ((OUTDATED, "outdated"), (STATUS_AFTER_INSTALL, "status")):
            _sample(results, contenders, Key(case, "skilld"), [skilld, command], setup, number)
