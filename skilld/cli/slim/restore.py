"""`skilld slim restore`."""

import argparse

from skilld.cli import output
from skilld.cli.common import (
    add_skill_name,
    exit_code,
    open_store,
    outcome_json,
    print_outcome,
)
from skilld.engine.slimming.afterwards import restore

DESCRIPTION = "Bring a skill back for the current project, and record that it was needed."
EXAMPLE = "skilld slim restore pdf"


def configure(parser: argparse.ArgumentParser) -> None:
    add_skill_name(parser)
    parser.add_argument("--global", dest="everywhere", action="store_true", help="bring it back everywhere")


def run(arguments: argparse.Namespace) -> int:
    outcome = restore(open_store(arguments), arguments.name, arguments.everywhere).outcome
    if arguments.json:
        output.json(outcome_json(outcome))
    else:
        output.line(
            f"{arguments.name} is back {'everywhere' if arguments.everywhere else 'in this project'}."
        )
        print_outcome(outcome)
    return exit_code(outcome)
