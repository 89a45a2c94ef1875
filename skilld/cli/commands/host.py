"""`skilld host`."""

import argparse

from skilld.actions.host import host_name, rename_host
from skilld.cli import output
from skilld.cli.common import open_store
from skilld.cli.parser import add_json
from skilld.cli.passes import exit_code, outcome_json, print_effects

DESCRIPTION = """Show or change this machine's name, which `hosts` in the config is matched against.
skilld takes it from the system once, and keeps it whatever network the machine is on."""
EXAMPLE = """skilld host
skilld host work-laptop"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", nargs="?", help="the new name")
    add_json(parser)


def run(arguments: argparse.Namespace) -> int:
    store = open_store(arguments)
    if arguments.name is None:
        if arguments.json:
            output.json({"host": host_name(store)})
        else:
            output.line(host_name(store))
        return 0
    change = rename_host(store, arguments.name)
    if arguments.json:
        output.json({"host": arguments.name, "changed": change.changed, **outcome_json(change.outcome)})
    else:
        output.line(f"This machine is called {arguments.name}.")
        print_effects(change.outcome, change.problems_before, [])
    return exit_code(change.outcome)
