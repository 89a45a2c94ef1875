"""What `disable` and `enable` have in common."""

import argparse
from collections.abc import Sequence

from skilld.actions.operations import Committed
from skilld.actions.switching import switch
from skilld.agents import registry
from skilld.catalog import State
from skilld.cli import output
from skilld.cli.common import add_selectors, open_store
from skilld.cli.parser import add_json, complete_with
from skilld.cli.passes import exit_code, outcome_json, print_effects
from skilld.cli.skills import entry_json
from skilld.reconcile.survey import Survey
from skilld.requests import PATH, Disable, Enable, exactly
from skilld.system.paths import tilde
from skilld.text import join_words, plural, some_of


def add_switch_arguments(parser: argparse.ArgumentParser) -> None:
    add_selectors(parser, nargs="+")
    narrowing = parser.add_mutually_exclusive_group()
    narrowing.add_argument("--root", metavar="R", help="only the source in this root")
    agent = narrowing.add_argument(
        "--agent",
        dest="agents",
        metavar="A",
        action="append",
        default=[],
        help="only for this agent; may be repeated",
    )
    complete_with(agent, lambda **_: list(registry()))
    add_json(parser)


def run_switch(arguments: argparse.Namespace, request: Enable | Disable) -> int:
    switched, word = switch(open_store(arguments), request), f"{request.action}d"
    change, names = switched.change, switched.names
    if arguments.json:
        skills = [entry_json(entry) for name in names for entry in change.outcome.survey.catalog.called(name)]
        output.json({"changed": change.changed, "skills": skills, **outcome_json(change.outcome)})
        return exit_code(change.outcome)
    agents = tuple(dict.fromkeys(request.agents))
    state = f"{word} for {join_words(agents)}" if agents else word
    if len(switched.skills) == 1:
        _print_one(change, state, *switched.skills[0], is_on=isinstance(request, Enable))
    else:
        state = f"are {state}" if change.changed else f"were {state} already"
        output.line(f"{plural(len(names), 'skill')} {state}: {some_of(names, 12)}.")
    _print_still_kept(change.outcome.survey, names, agents if isinstance(request, Enable) else ())
    print_effects(change.outcome, change.problems_before, names)
    if change.changed and isinstance(request, Disable) and len(switched.skills) == 1:
        name, root = switched.skills[0]
        is_by_path = len(request.names) == 1 and request.names[0].startswith(PATH)
        back = Enable(request.names, agents=agents) if is_by_path else Enable(exactly(name), root, agents)
        output.line(f"To take it back:  {back}")
    return exit_code(change.outcome)


def _print_still_kept(survey: Survey, names: Sequence[str], agents: Sequence[str]) -> None:
    """Say which of these skills the config keeps from an agent for which they were just enabled."""
    for entry in (entry for name in names for entry in survey.catalog.called(name) if not entry.shadowed_by):
        placement = survey.placements.of(entry.source)
        for agent in (each for each in agents if not placement.allows(each)):
            output.line(f"{agent} still does not get {entry.source.name}: {placement.reason_for(agent)}.")


def _print_one(change: Committed, word: str, name: str, root: str | None, is_on: bool) -> None:
    entries = change.outcome.survey.catalog.called(name)
    label = f"{root}/{name}" if root else name
    winner = next((entry.source for entry in entries if entry.state is State.EFFECTIVE), None)
    winner_label = winner.label if winner else ""
    if winner and winner_label == label and not is_on:
        # That root has several skills of this name, which only their paths tell apart.
        disabled = (entry.source for entry in entries if entry.state is State.DISABLED)
        label = join_words(tilde(source.path) for source in disabled if source.root == winner.root)
        winner_label = tilde(winner.path)
    output.line(
        f"{label} is {word}." if change.changed else f"{label} was {word} already.",
        f" The agents get {winner_label}." if winner and len(entries) > 1 else "",
    )
