"""What the workspace commands share: the checkout's argument, and the reports."""

import argparse
import os
import sys
from collections.abc import Sequence

from skilld.actions.workspace.run import ConnectRun
from skilld.agents import title
from skilld.catalog import SKILL_FILE
from skilld.cli import output
from skilld.cli.passes import print_changes
from skilld.problems import Problem, in_order, problems_json
from skilld.reconcile.describe import changes_json, rewrites_json
from skilld.system.paths import tilde
from skilld.text import plural
from skilld.workspace.contribute import ConnectionState
from skilld.workspace.registry import Tier


def add_checkout(parser: argparse.ArgumentParser, default: object = None) -> None:
    parser.add_argument(
        "-C", "--checkout", metavar="DIR", default=default, help="the checkout (default: this one)"
    )


def problems_in(runs: Sequence[ConnectRun]) -> tuple[Problem, ...]:
    return in_order(problem for run in runs for problem in run.problems)


def run_json(run: ConnectRun) -> dict[str, object]:
    wiring = run.standing.wiring
    skills = wiring.skills if wiring else ()
    return {
        "checkout": run.connection.top,
        "agent": run.connection.agent,
        "state": run.standing.state,
        "scopes": [scope.name for scope in wiring.chain] if wiring else None,
        "skills": [{"name": s.name, "link": s.link, "tier": s.tier, "path": s.folder} for s in skills],
        "changes": changes_json(run.changes),
        "files": rewrites_json(run.rewrites),
        "notes": run.notes,
        "trashed": run.trashed,
        "problems": problems_json(run.problems),
    }


def print_runs_json(top: str, runs: Sequence[ConnectRun], problems: Sequence[Problem]) -> None:
    output.json({"checkout": top, "agents": list(map(run_json, runs)), "problems": problems_json(problems)})


def print_run(run: ConnectRun) -> None:
    print_changes(run.changes, run.rewrites)
    for note in run.notes:
        output.line(note)
    print_trashed(run)


def print_trashed(run: ConnectRun) -> None:
    for path in run.trashed:
        output.line(f"skilld moved the earlier {tilde(path)} to its trash.")


def print_problems(problems: Sequence[Problem]) -> None:
    sys.stdout.flush()
    output.problems(problems, sys.stderr)


def summary(run: ConnectRun) -> str:
    standing, who = run.standing, title(run.connection.agent)
    if standing.wiring is None or standing.state is not ConnectionState.CONNECTED:
        return f"{who} keeps what it had of {tilde(run.connection.top)}."
    tiers = [skill.tier for skill in standing.wiring.skills if os.path.isfile(f"{skill.folder}/{SKILL_FILE}")]
    counts = f"{plural(tiers.count(Tier.ALWAYS), 'skill')} always, {tiers.count(Tier.OPTIONAL):,} optional"
    return f"{who} is wired to {tilde(run.connection.top)} as {standing.wiring.identity}: {counts}."
