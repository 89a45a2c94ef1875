"""What the workspace commands share: the `-C` argument, and the printing of their results."""

import argparse
import os
import sys
from collections.abc import Sequence

from skilld.actions.workspace.run import ConnectRun
from skilld.agents import title
from skilld.catalog import SKILL_FILE
from skilld.cli import output
from skilld.cli.passes import print_changes
from skilld.problems import Problem, problems_json
from skilld.reconcile.describe import changes_json, rewrites_json
from skilld.system.paths import tilde
from skilld.text import plural
from skilld.workspace.skills import Tier
from skilld.workspace.status import ConnectionState


def add_checkout_argument(parser: argparse.ArgumentParser, default: object = None) -> None:
    parser.add_argument(
        "-C", "--checkout", metavar="DIR", default=default, help="the checkout (default: this one)"
    )


def run_json(run: ConnectRun) -> dict[str, object]:
    wiring = run.status.wiring
    skills = wiring.skills if wiring else ()
    return {
        "checkout": run.connection.top,
        "agent": run.connection.agent,
        "state": run.status.state,
        "scopes": [scope.name for scope in wiring.chain] if wiring else None,
        "skills": [
            {"name": skill.name, "link": skill.link, "tier": skill.tier, "path": skill.folder}
            for skill in skills
        ],
        "changes": changes_json(run.changes),
        "files": rewrites_json(run.rewrites),
        "notes": run.notes,
        "trashed": run.trashed,
        "problems": problems_json(run.problems),
    }


def print_runs_json(top: str, runs: Sequence[ConnectRun], problems: Sequence[Problem]) -> None:
    output.json({"checkout": top, "agents": list(map(run_json, runs)), "problems": problems_json(problems)})


def print_run(run: ConnectRun) -> None:
    """Print the changes, the notes and what went to the trash."""
    print_changes(run.changes, run.rewrites)
    for note in run.notes:
        output.line(note)
    print_trashed(run)


def print_trashed(run: ConnectRun) -> None:
    for path in run.trashed:
        output.line(f"skilld moved the earlier {tilde(path)} to its trash.")


def print_problems(problems: Sequence[Problem]) -> None:
    """Print the problems to standard error, after everything that was printed so far."""
    sys.stdout.flush()
    output.problems(problems, sys.stderr)


def summary(run: ConnectRun) -> str:
    """Return the sentence that says what the agent now gets from the checkout."""
    status, who = run.status, title(run.connection.agent)
    if status.wiring is None or status.state is not ConnectionState.CONNECTED:
        return f"{who} keeps what it had of {tilde(run.connection.top)}."
    tiers = [skill.tier for skill in status.wiring.skills if os.path.isfile(f"{skill.folder}/{SKILL_FILE}")]
    counts = f"{plural(tiers.count(Tier.ALWAYS), 'skill')} always, {tiers.count(Tier.OPTIONAL):,} optional"
    return f"{who} is wired to {tilde(run.connection.top)} as {status.wiring.identity}: {counts}."
