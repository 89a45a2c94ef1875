"""`skilld connect`."""

import argparse
import os
from contextlib import nullcontext

from skilld.actions.workspace import commands
from skilld.actions.workspace.checkouts import require_layout, top_around
from skilld.actions.workspace.relinking import IN_SCRIPT
from skilld.cli import output
from skilld.cli.common import open_store
from skilld.cli.parser import add_json
from skilld.cli.workspace import (
    add_checkout,
    print_problems,
    print_run,
    print_runs_json,
    print_trashed,
    problems_in,
    summary,
)
from skilld.cli.workspace.identity import choose, has_flags
from skilld.config.connections import AGENTS
from skilld.engine.store import Store
from skilld.problems import InputError, Problem, SkilldError, any_error, in_order
from skilld.system.paths import tilde
from skilld.text import join_words

DESCRIPTION = """Wire a team's checkout to an agent: its scopes' instructions, skills and indexes.
The daemon then keeps it right. This also fetches external skills and runs the scopes' scripts."""
EXAMPLE = """skilld connect claude
skilld connect codex --handle me --host laptop
skilld connect --relink"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("agent", metavar="AGENT", nargs="?", choices=AGENTS, help=join_words(AGENTS, "or"))
    add_checkout(parser)
    who = parser.add_mutually_exclusive_group()
    who.add_argument("--handle", metavar="NAME", help="your person scope")
    who.add_argument("--guest", action="store_true", help="connect as nobody")
    parser.add_argument("--host", metavar="NAME", help="your host scope (default: this machine's name)")
    parser.add_argument("--scope", metavar="PATH", action="append", help="a further scope; may be repeated")
    when = parser.add_mutually_exclusive_group()
    when.add_argument("--relink", action="store_true", help="do it again for the connected agents, unasked")
    when.add_argument("--configure", action="store_true", help="ask for the scopes again")
    parser.add_argument(
        "--wire-sandbox", action="store_true", help="only links and context, once, and without the daemon"
    )
    parser.add_argument(
        "--hook", action="store_true", help="with --relink, for git hooks: quiet, and quicker"
    )
    add_json(parser)


def _check_usage(arguments: argparse.Namespace) -> None:
    if not (arguments.agent or arguments.relink):
        raise InputError(
            "usage", "connect", "No agent is named.", f"Name {join_words(AGENTS, 'or')}, or add --relink."
        )
    if arguments.relink and has_flags(arguments):
        raise InputError("usage", "--relink", "--relink never changes who you are.", "Leave it out.")
    if arguments.hook and not arguments.relink:
        raise InputError("usage", "--hook", "--hook goes with --relink.", "Add that, or leave it out.")
    if arguments.guest and arguments.host:
        raise InputError("usage", "--guest", "A guest has no host.", "Leave one of the two out.")


def _to_relink(arguments: argparse.Namespace, store: Store, top: str) -> list[str]:
    agents = [
        each
        for each in commands.to_relink(store, top, arguments.wire_sandbox)
        if arguments.agent in (None, each)
    ]
    if not agents and not arguments.hook:
        require_layout(top)
    return agents


def run(arguments: argparse.Namespace) -> int:
    _check_usage(arguments)
    if arguments.relink and os.environ.get(IN_SCRIPT):
        return 0
    store = open_store(arguments)
    top = top_around(store, arguments.checkout)
    agents = _to_relink(arguments, store, top) if arguments.relink else [arguments.agent]
    identity = None if arguments.relink else choose(arguments, require_layout(top))
    runs = []
    refusals: list[Problem] = []
    for agent in agents:
        try:
            with nullcontext() if arguments.hook else output.waiting(f"Wiring {agent}"):
                flags = {
                    "sandbox": arguments.wire_sandbox,
                    "again": arguments.relink,
                    "only_due": arguments.hook,
                }
                runs.append(commands.connect(store, top, agent, identity, **flags))
        except SkilldError as failure:  # it must not keep the next agent from its relink
            refusals.append(failure.problem)
            if len(agents) == 1:
                raise
    problems = in_order((*problems_in(runs), *refusals))
    if arguments.json:
        print_runs_json(top, runs, problems)
        return int(any_error(problems))
    for each in runs:
        if arguments.hook:
            print_trashed(each)
        else:
            print_run(each)
            output.line(summary(each))
    if not (agents or arguments.hook):
        output.line(f"Nothing to relink: {tilde(top)} has no marker of {arguments.agent or 'an agent'}.")
    print_problems(problems)
    return int(any_error(problems))
