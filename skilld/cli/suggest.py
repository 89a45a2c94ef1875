"""`suggest` and `load`: tell an agent which skills fit a request, and give it one of them."""

import argparse
import os
import sqlite3
import sys

from skilld.agents import refuse_unknown_agent
from skilld.base.paths import real_path
from skilld.base.problems import InputError, Problem, warning
from skilld.base.requests import SwitchSuggestions
from skilld.base.text import decode
from skilld.checks.discovery.targets import add_agent_flag
from skilld.daemon.serving import SERVE, echo_events, serve
from skilld.index import offers
from skilld.links.inputs import Accept, load_inputs
from skilld.links.liveness import liveness
from skilld.links.store import Store
from skilld.links.surveying import read_library
from skilld.suggest import indexing
from skilld.suggest.hooks import HOOK_STOPPED, SUGGEST, steps_left
from skilld.suggest.loading import load
from skilld.terminal import output
from skilld.terminal.arguments import Subcommand, add_skill_name, open_store
from skilld.terminal.proposals import add_yes_and_json, confirm_and_apply, stdout_unless_json


def _configure_suggest(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("text", metavar="TEXT", nargs="*", help="a request, or - to read it from the input")
    states = parser.add_mutually_exclusive_group()
    for state, words in {"on": "set up the agents' prompt hook", "off": "take it out again"}.items():
        states.add_argument(f"--{state}", dest="state", action="store_const", const=state, help=words)
    add_agent_flag(parser)
    parser.add_argument("--for-daemon", help=argparse.SUPPRESS)
    add_yes_and_json(parser)


def _run_suggest(arguments: argparse.Namespace) -> int:
    store = open_store(arguments)
    for agent in arguments.agents:
        refuse_unknown_agent(agent)
    if arguments.for_daemon == SERVE:
        echo_events(store)
        serve(lambda _: _update_index(store))
        return 0
    if arguments.for_daemon:
        _update_index(store, is_damaged=arguments.for_daemon == "damage")
        return 0
    if bool(arguments.text) == bool(arguments.state) or (arguments.text and len(arguments.agents) > 1):
        message = "suggest takes a request for one agent, or --on or --off."
        raise InputError("usage", "suggest", message, "See `skilld suggest --help`.")
    return _switch(arguments, store) if arguments.state else _suggest(arguments, store)


def _suggest(arguments: argparse.Namespace, store: Store) -> int:
    text = decode(sys.stdin.buffer.read()) if arguments.text == ["-"] else " ".join(arguments.text)
    agent, folder = next(iter(arguments.agents), None), os.getcwd()
    found, by_command = indexing.with_index(
        read_library(load_inputs(_as_recorded(arguments, store), Accept.LAST_GOOD), store),
        store,
        lambda db: (offers.suggest(db, text, agent, folder), offers.loads_by_command(db, agent)),
    )
    if arguments.json:
        skills = [
            {
                "name": each.name,
                "description": each.description,
                "path": os.path.dirname(each.path),
                "score": score,
            }
            for each, score in found
        ]
        output.json({"skills": skills})
    else:
        for line in offers.hint([offer for offer, _ in found], by_command).splitlines():
            output.verbatim(line)
    return 0


def _as_recorded(arguments: argparse.Namespace, store: Store) -> Store:
    """Return the store for the config that the links were made from, as an agent does not know that."""
    recorded = store.recorded.load().config
    return store if arguments.config or not recorded else Store(store.places._replace(config=recorded))


def _switch(arguments: argparse.Namespace, store: Store) -> int:
    from skilld.operations.committing import open_library  # a request saves these imports
    from skilld.operations.suggesting import switch_suggestions

    with open_library(store, arguments.verbose) as context:
        request = SwitchSuggestions(arguments.state, tuple(arguments.agents))
        code = confirm_and_apply(arguments, store, switch_suggestions(context, request))
    with stdout_unless_json(arguments):
        output.lines(steps_left(load_inputs(store)) if request.state == "on" else ())
    return code


def update_unless_daemon(store: Store) -> None:
    if not liveness(store).running:
        output.problems(_update_index(store), sys.stderr)


def _update_index(store: Store, is_damaged: bool = False) -> list[Problem]:
    """Update the index for the hook. If that fails, open a problem and return it."""
    inputs, problems = load_inputs(store, Accept.LAST_GOOD), []
    try:
        if is_damaged:
            indexing.discard(inputs.places.skill_index)
        indexing.with_stored_index(read_library(inputs, store), store, lambda _: None)
    except (sqlite3.Error, OSError) as failure:
        message = f"No skill is suggested, as the index cannot be written: {failure}."
        problems.append(
            warning(
                HOOK_STOPPED,
                inputs.places.skill_index,
                message,
                "Make room for it, or let skilld write there.",
            )
        )
    if problems or store.problems.of(SUGGEST):
        with store.lock():
            store.problems.report(SUGGEST, problems)
    return problems


SUGGEST_COMMAND = Subcommand(
    description="""Print what an agent would be told for a request: up to five skills that fit, or nothing.
With --on, the agents are told that at each prompt. No prompt is stored.""",
    example="skilld suggest turn this report into slides\nskilld suggest --on",
    configure=_configure_suggest,
    run=_run_suggest,
)


def _configure_load(parser: argparse.ArgumentParser) -> None:
    add_skill_name(parser)
    parser.add_argument("file", metavar="FILE", nargs="?", help="one of its other files")


def _run_load(arguments: argparse.Namespace) -> int:
    store = _as_recorded(arguments, open_store(arguments))
    library = read_library(load_inputs(store, Accept.LAST_GOOD), store)
    for line in load(library, arguments.name, arguments.file, real_path(".")).removesuffix("\n").split("\n"):
        output.verbatim(line)
    return 0


LOAD_COMMAND = Subcommand(
    description="""Print a skill, or one of its files, for an agent that it was suggested to.
It refuses a skill that is off or manual, and any file that is private or outside the skill.""",
    example="skilld load pdf\nskilld load pdf forms.md",
    configure=_configure_load,
    run=_run_load,
)
