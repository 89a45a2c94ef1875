"""What the workspace commands share: the `-C` argument, the menu of scopes, and the report."""

import argparse
import os
import sys
from collections.abc import Collection, Sequence

from skilld.agents import title
from skilld.base.paths import tilde
from skilld.base.problems import Problem, SkilldError, problems_json
from skilld.base.text import plural
from skilld.links.describe import changes_json, rewrites_json
from skilld.skills import SKILL_FILE
from skilld.terminal import output
from skilld.terminal.passes import print_changes
from skilld.workspace.connections import ConnectRun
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


def ask_for_scopes(scopes: Sequence[str], suggested: Collection[str]) -> set[str]:
    """Show the menu until the user accepts it, and return the scopes that are ticked then."""
    ticked = set(suggested)
    by_number = {str(number): scope for number, scope in enumerate(scopes, 1)}
    while answer := _ask_once(scopes, ticked):
        for word in answer.replace(",", " ").split():
            if word in by_number:
                ticked ^= {by_number[word]}
            else:
                output.line(f"{word} is not one of the numbers.", stream=sys.stderr)
    return ticked


def _ask_once(scopes: Sequence[str], ticked: set[str]) -> str:
    """Print the menu and return the line that the user types. Raise at the end of the input."""
    output.line("Which scopes are yours? With none you are a guest.", stream=sys.stderr)
    for number, scope in enumerate(scopes, 1):
        output.line(f"{number:>4}  [{'x' if scope in ticked else ' '}] {scope}", stream=sys.stderr)
    sys.stderr.write("Type numbers to tick or untick them, or Enter to go on: ")
    sys.stderr.flush()
    if not (line := sys.stdin.readline()):
        raise SkilldError("declined", "command", "Nothing was changed.", "Press Enter to accept the list.")
    return line.strip()
