"""What `disable` and `enable` have in common."""

import argparse

from skilld.actions.policy import PolicyChange
from skilld.catalog import State
from skilld.cli import output
from skilld.cli.common import add_skill_name
from skilld.cli.parser import add_json
from skilld.cli.passes import exit_code, outcome_json, print_effects
from skilld.cli.skills import entry_json
from skilld.system.paths import tilde
from skilld.text import join_words


def add_switch_arguments(parser: argparse.ArgumentParser) -> None:
    add_skill_name(parser)
    parser.add_argument("--root", metavar="R", help="only the source in this root")
    add_json(parser)


def report_switch(arguments: argparse.Namespace, word: str, change: PolicyChange) -> int:
    entries = change.outcome.survey.catalog.called(arguments.name)
    if arguments.json:
        skills = [entry_json(entry) for entry in entries]
        output.json({"changed": change.changed, "skills": skills, **outcome_json(change.outcome)})
        return exit_code(change.outcome)
    label = f"{arguments.root}/{arguments.name}" if arguments.root else arguments.name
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
    print_effects(change.outcome, change.problems_before, [arguments.name])
    return exit_code(change.outcome)
