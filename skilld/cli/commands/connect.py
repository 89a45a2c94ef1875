"""`skilld connect`: wires a team's checkout to an agent, or relinks it."""

import argparse
import sys
from contextlib import AbstractContextManager, nullcontext

from skilld.actions.workspace.checkouts import find_top, require_team_checkout
from skilld.actions.workspace.connect import ConnectRequest, ConnectResult, connect, is_inside_scope_script
from skilld.actions.workspace.identity import IdentityFlags, choose_identity
from skilld.cli import output
from skilld.cli.asking import can_ask
from skilld.cli.common import open_store
from skilld.cli.parser import add_json
from skilld.cli.workspace import (
    add_checkout_argument,
    print_problems,
    print_run,
    print_runs_json,
    print_trashed,
    summary,
)
from skilld.cli.workspace.scope_menu import ask_for_scopes
from skilld.config.connections import AGENTS
from skilld.problems import InputError, any_error
from skilld.system.paths import tilde
from skilld.text import join_words
from skilld.workspace.identity import Identity

DESCRIPTION = """Wire a team's checkout to an agent: its scopes' instructions, skills and indexes.
The daemon then keeps it right. This also fetches external skills and runs the scopes' scripts."""
EXAMPLE = """skilld connect claude
skilld connect codex --handle me --host laptop
skilld connect --relink"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("agent", metavar="AGENT", nargs="?", choices=AGENTS, help=join_words(AGENTS, "or"))
    add_checkout_argument(parser)
    who = parser.add_mutually_exclusive_group()
    who.add_argument("--handle", metavar="NAME", help="your name in the checkout, as in people/NAME")
    who.add_argument("--guest", action="store_true", help="connect without a person's scope")
    parser.add_argument("--host", metavar="NAME", help="your host scope (default: this machine's name)")
    parser.add_argument("--scope", metavar="PATH", action="append", help="a further scope; may be repeated")
    when = parser.add_mutually_exclusive_group()
    when.add_argument(
        "--relink", action="store_true", help="wire the connected agents again, with no questions"
    )
    when.add_argument("--configure", action="store_true", help="ask for the scopes again")
    parser.add_argument(
        "--wire-sandbox", action="store_true", help="wire a throwaway copy once: no hooks, scripts or daemon"
    )
    parser.add_argument(
        "--hook", action="store_true", help="with --relink, for git hooks: print less, and skip needless work"
    )
    add_json(parser)


def _identity_flags(arguments: argparse.Namespace) -> IdentityFlags:
    return IdentityFlags(
        handle=arguments.handle,
        host=arguments.host,
        scopes=tuple(arguments.scope or ()),
        guest=arguments.guest,
    )


def _check_usage(arguments: argparse.Namespace) -> None:
    if not (arguments.agent or arguments.relink):
        raise InputError(
            "usage", "connect", "No agent is named.", f"Name {join_words(AGENTS, 'or')}, or add --relink."
        )
    if arguments.relink and _identity_flags(arguments).any_given:
        raise InputError("usage", "--relink", "--relink never changes who you are.", "Leave it out.")
    if arguments.hook and not arguments.relink:
        raise InputError("usage", "--hook", "--hook goes with --relink.", "Add that, or leave it out.")
    if arguments.guest and arguments.host:
        raise InputError("usage", "--guest", "A guest has no host.", "Leave one of the two out.")


def run(arguments: argparse.Namespace) -> int:
    _check_usage(arguments)
    if arguments.relink and is_inside_scope_script():
        return 0
    store = open_store(arguments)
    top = find_top(store, arguments.checkout)
    request = ConnectRequest(
        top=top,
        agent=arguments.agent,
        identity=None if arguments.relink else _ask_identity(arguments, require_team_checkout(top)),
        is_relink=arguments.relink,
        is_sandbox=arguments.wire_sandbox,
        from_hook=arguments.hook,
    )

    def spinner(agent: str) -> AbstractContextManager[None]:
        return nullcontext() if arguments.hook else output.waiting(f"Wiring {agent}")

    result = connect(store, request, spinner)
    if arguments.json:
        print_runs_json(top, result.runs, result.problems)
    else:
        _print_result(request, result)
    return int(any_error(result.problems))


def _ask_identity(arguments: argparse.Namespace, top: str) -> Identity | None:
    menu = ask_for_scopes if can_ask() else None
    choice = choose_identity(
        top,
        _identity_flags(arguments),
        menu,
        ask_again=arguments.configure,
        is_sandbox=arguments.wire_sandbox,
    )
    if choice.warnings:
        output.problems(choice.warnings, sys.stderr)
    return choice.identity


def _print_result(request: ConnectRequest, result: ConnectResult) -> None:
    for each in result.runs:
        if request.from_hook:
            print_trashed(each)
        else:
            print_run(each)
            output.line(summary(each))
    if not (result.found_agent or request.from_hook):
        output.line(
            f"Nothing to relink: {tilde(request.top)} has no marker of {request.agent or 'an agent'}."
        )
    print_problems(result.problems)
