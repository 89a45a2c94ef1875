"""`skilld disconnect`: takes an agent's wiring out of a checkout."""

import argparse

from skilld.actions.workspace.checkouts import find_team_checkout
from skilld.actions.workspace.disconnect import disconnect
from skilld.actions.workspace.run import problems_in
from skilld.agents import title
from skilld.cli import output
from skilld.cli.common import open_store
from skilld.cli.parser import add_json
from skilld.cli.workspace import (
    add_checkout_argument,
    print_problems,
    print_run,
    print_runs_json,
)
from skilld.config.connections import AGENTS, OPENCLAW
from skilld.problems import any_error
from skilld.system.paths import tilde
from skilld.text import join_words

DESCRIPTION = """Take an agent's wiring out of a checkout: its marker, links, generated files and jobs.
Fetched skills go to the trash. Your identity and OpenClaw's settings stay."""
EXAMPLE = "skilld disconnect codex"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "agent", metavar="AGENT", nargs="?", choices=AGENTS, help=f"{join_words(AGENTS, 'or')} (default: all)"
    )
    add_checkout_argument(parser)
    add_json(parser)


def run(arguments: argparse.Namespace) -> int:
    store = open_store(arguments)
    top = find_team_checkout(store, arguments.checkout)
    with output.waiting("Disconnecting"):
        runs, removed_leftovers = disconnect(store, top, arguments.agent)
    problems = problems_in(runs)
    if arguments.json:
        print_runs_json(top, runs, problems)
        return int(any_error(problems))
    for each in runs:
        print_run(each)
        state = "is not yet wholly" if any_error(each.problems) else "is"
        stays = " Its settings stay as they are." if each.connection.agent == OPENCLAW else ""
        output.line(
            f"{title(each.connection.agent)} {state} disconnected from {tilde(each.connection.top)}.{stays}"
        )
    if not runs and removed_leftovers:
        output.line(f"Removed what was left in {tilde(top)}.")
    elif not runs:
        output.line(f"There is nothing to disconnect from {tilde(top)}.")
    print_problems(problems)
    return int(any_error(problems))
