"""`skilld hook`: installs or removes the pre-commit hook that checks for leaks."""

import argparse

from skilld.actions import hook
from skilld.cli import output
from skilld.cli.common import open_store
from skilld.cli.parser import add_json, subcommand
from skilld.engine.inputs import Accept, load_inputs
from skilld.system.paths import absolute, tilde

DESCRIPTION = "Check each commit for leaks, with a git pre-commit hook. An existing hook keeps working."
EXAMPLE = "skilld hook install --strict"
_ACTIONS = {
    "install": "Add the hook. It blocks a commit if the leak check finds an error in what is staged.",
    "uninstall": "Remove the hook, and restore what was there.",
}


def configure(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", metavar="ACTION", required=True)
    for name, description in _ACTIONS.items():
        action = subcommand(actions, name, description, f"skilld hook {name} ~/src/team")
        action.add_argument(
            "path",
            metavar="PATH",
            nargs="?",
            help="a checkout (default: the current one, or else those that hold the shared roots)",
        )
        if name == "install":
            action.add_argument("--strict", action="store_true", help="block warnings too")
        add_json(action)


def run(arguments: argparse.Namespace) -> int:
    store = open_store(arguments)
    inputs = load_inputs(store, Accept.OTHER_CONFIG)
    installing = arguments.action == "install"
    results = [
        hook.install(inputs, store, top, arguments.strict)
        if installing
        else hook.uninstall(inputs, store, top)
        for top in hook.checkouts_for(inputs, arguments.path and absolute(arguments.path))
    ]
    if arguments.json:
        output.json({"hooks": [result._asdict() for result in results]})
        return 0
    for result in results:
        file, checkout = tilde(result.file), tilde(result.checkout)
        if installing:
            blocked = "errors and warnings" if arguments.strict else "errors"
            output.line(f"{file} now blocks commits in {checkout} with leak {blocked}.")
            if caveat := hook.caveat(result):
                output.line(caveat)
        elif result.changed:
            output.line(f"Took skilld out of {file}.")
        else:
            output.line(f"{checkout} has no such hook.")
    return 0
