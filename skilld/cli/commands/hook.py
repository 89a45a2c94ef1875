"""`skilld hook`."""

import argparse

from skilld.actions import hook as hooks
from skilld.cli import output
from skilld.cli.common import open_store
from skilld.cli.parser import add_json, subcommand
from skilld.engine.inputs import Accept, load_inputs
from skilld.system.paths import absolute, tilde

DESCRIPTION = "Check each commit for leaks, with a git pre-commit hook. An existing hook keeps working."
EXAMPLE = "skilld hook install --strict"
_ACTIONS = {
    "install": "Add the hook. It checks what is staged, and blocks a commit with an error.",
    "uninstall": "Remove the hook, and restore what was there.",
}


def configure(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", metavar="ACTION", required=True)
    for name, description in _ACTIONS.items():
        action = subcommand(actions, name, description, f"skilld hook {name} ~/src/team")
        action.add_argument(
            "path", metavar="PATH", nargs="?", help="a checkout (default: this one, else the shared roots')"
        )
        if name == "install":
            action.add_argument("--strict", action="store_true", help="block warnings too")
        add_json(action)


def run(arguments: argparse.Namespace) -> int:
    store = open_store(arguments)
    inputs = load_inputs(store, Accept.OTHER_CONFIG)
    installing = arguments.action == "install"
    results = [
        hooks.install(inputs, store, top, arguments.strict) if installing else hooks.uninstall(store, top)
        for top in hooks.checkouts_for(inputs, arguments.path and absolute(arguments.path))
    ]
    if arguments.json:
        output.json({"hooks": [result._asdict() for result in results]})
        return 0
    for result in results:
        if installing:
            blocked = "errors and warnings" if arguments.strict else "errors"
            output.line(
                f"{tilde(result.file)} now blocks commits in {tilde(result.checkout)} with leak {blocked}."
            )
        else:
            output.line(
                f"Took skilld out of {tilde(result.file)}."
                if result.changed
                else f"{tilde(result.checkout)} has no such hook."
            )
        if installing and (caveat := hooks.caveat(result)):
            output.line(caveat)
    return 0
