"""`skilld slim restore`: prints whether the skill is back, and which links changed."""

import argparse

from skilld.actions.slim.restore import restore
from skilld.cli import output
from skilld.cli.common import add_selectors, open_store
from skilld.cli.passes import exit_code, outcome_json, print_effects
from skilld.cli.several import run_for_each

DESCRIPTION = "Bring a skill back for the current project, and record that it was needed."
EXAMPLE = "skilld slim restore pdf"


def configure(parser: argparse.ArgumentParser) -> None:
    add_selectors(parser, nargs="+")
    parser.add_argument("--global", dest="everywhere", action="store_true", help="bring it back everywhere")


def run(arguments: argparse.Namespace) -> int:
    return run_for_each(arguments, _run_one)


def _run_one(arguments: argparse.Namespace) -> int:
    change, is_linked = restore(open_store(arguments), arguments.name, arguments.everywhere)
    if arguments.json:
        output.json({"restored": is_linked, **outcome_json(change.outcome)})
    else:
        where = "everywhere" if arguments.everywhere else "in this project"
        if is_linked:
            output.line(f"{arguments.name} is back {where}.")
        else:
            output.line(f"{arguments.name} is placed {where}, but it is not linked.")
        print_effects(change.outcome, change.problems_before, [arguments.name])
    return exit_code(change.outcome) if is_linked else 1
