"""`host`: reads and changes the name that `hosts` in the config is matched against."""

import argparse

from skilld.base.problems import SkilldError
from skilld.config.machine import system_name
from skilld.links.store import Store
from skilld.operations.committing import Committed, choice, choose
from skilld.skills import is_plain
from skilld.terminal import output
from skilld.terminal.arguments import Subcommand, add_json, add_verbose, open_store
from skilld.terminal.passes import exit_code, outcome_json, print_effects


def rename_host(store: Store, name: str) -> Committed:
    if not is_plain(name):
        remedy = "Use letters, digits, dots and hyphens, as in work-laptop."
        raise SkilldError("bad-name", name, f"{name} cannot be a machine's name.", remedy)
    return choose(
        store, lambda survey: choice(f"host {name}", survey, survey.inputs.machine._replace(name=name))
    )


def _configure_host(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", nargs="?", help="the new name")
    add_verbose(parser)
    add_json(parser)


def _run_host(arguments: argparse.Namespace) -> int:
    store = open_store(arguments)
    if arguments.name is None:
        name = store.this_machine().name or system_name()
        if arguments.json:
            output.json({"host": name})
        else:
            output.line(name)
        return 0
    change = rename_host(store, arguments.name)
    if arguments.json:
        output.json({"host": arguments.name, "changed": change.changed, **outcome_json(change.outcome)})
    else:
        output.line(f"This machine is called {arguments.name}.")
        print_effects(change.outcome, change.problems_before, [], arguments.verbose)
    return exit_code(change.outcome)


HOST_COMMAND = Subcommand(
    description="""Show or change this machine's name, which `hosts` in the config is matched against.
skilld takes it from the system once, and keeps it whatever network the machine is on.""",
    example="""skilld host
skilld host work-laptop""",
    configure=_configure_host,
    run=_run_host,
)
