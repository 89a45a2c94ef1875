"""`skilld sync`."""

import argparse

from skilld.cli import output
from skilld.cli.common import exit_code, open_store, outcome_json, print_outcome
from skilld.cli.parser import add_json
from skilld.engine.inputs import Accept, load_inputs
from skilld.engine.passes import preview, run_pass, writing
from skilld.reconcile.plan import Options

DESCRIPTION = "Make one pass: bring every target in line with the roots. It works with or without the daemon."
EXAMPLE = "skilld sync -n -v   # see every change that a pass would make"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-n", "--dry-run", action="store_true", help="show the changes, and make none")
    parser.add_argument("-v", "--verbose", action="store_true", help="list every change and problem")
    parser.add_argument(
        "--force",
        action="store_true",
        help="repoint other people's links that have a wanted name, remove every dangling link, release "
        "missing roots, and accept a vanished config or policy, another config or another environment",
    )
    parser.add_argument("--no-check", action="store_true", help="do not ask an agent what it sees afterwards")
    add_json(parser)


def run(arguments: argparse.Namespace) -> int:
    store = open_store(arguments)
    accept, options = Accept.ANYTHING if arguments.force else Accept.NOTHING, Options(force=arguments.force)
    if arguments.dry_run:
        outcome = preview(load_inputs(store, accept), store, options)
    else:
        with writing(store, accept) as inputs:
            outcome = run_pass(inputs, store, options)
    if arguments.json:
        output.json({"dry_run": arguments.dry_run, **outcome_json(outcome)})
    else:
        print_outcome(outcome, arguments.dry_run, arguments.verbose)
    return exit_code(outcome)
