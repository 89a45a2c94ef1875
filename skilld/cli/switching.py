"""What `disable` and `enable` have in common."""

import argparse

from skilld.actions.operations import Committed
from skilld.actions.switching import Switched
from skilld.catalog import State
from skilld.cli import output
from skilld.cli.common import add_selectors
from skilld.cli.parser import add_json
from skilld.cli.passes import exit_code, outcome_json, print_effects
from skilld.cli.skills import entry_json
from skilld.system.paths import tilde
from skilld.text import command_line, join_words, plural, some_of


def add_switch_arguments(parser: argparse.ArgumentParser) -> None:
    add_selectors(parser, nargs="+")
    parser.add_argument("--root", metavar="R", help="only the source in this root")
    add_json(parser)


def report_switch(arguments: argparse.Namespace, word: str, switched: Switched) -> int:
    change, names = switched.change, list(dict.fromkeys(name for name, _ in switched.skills))
    if arguments.json:
        skills = [entry_json(entry) for name in names for entry in change.outcome.survey.catalog.called(name)]
        output.json({"changed": change.changed, "skills": skills, **outcome_json(change.outcome)})
        return exit_code(change.outcome)
    if len(switched.skills) == 1:
        _print_one(change, word, *switched.skills[0])
    else:
        state = f"are {word}" if change.changed else f"were {word} already"
        output.line(f"{plural(len(names), 'skill')} {state}: {some_of(names, 12)}.")
    print_effects(change.outcome, change.problems_before, names)
    if change.changed and word == "disabled" and len(switched.skills) == 1:
        name, root = switched.skills[0]
        output.line(f"To take it back:  {command_line('enable', name, root=root or '')}")
    return exit_code(change.outcome)


def _print_one(change: Committed, word: str, name: str, root: str | None) -> None:
    entries = change.outcome.survey.catalog.called(name)
    label = f"{root}/{name}" if root else name
    winner = next((entry.source for entry in entries if entry.state is State.EFFECTIVE), None)
    winner_label = winner.label if winner else ""
    if winner and winner_label == label and word == "disabled":
        # That root has several skills of this name, which only their paths tell apart.
        disabled = (entry.source for entry in entries if entry.state is State.DISABLED)
        label = join_words(tilde(source.path) for source in disabled if source.root == winner.root)
        winner_label = tilde(winner.path)
    output.line(
        f"{label} is {word}." if change.changed else f"{label} was {word} already.",
        f" The agents get {winner_label}." if winner and len(entries) > 1 else "",
    )
