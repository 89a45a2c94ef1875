"""`skilld workspace`: hands each of its actions to a module in `skilld.cli.workspace`."""

import argparse

from skilld.cli.parser import add_json, subcommand
from skilld.cli.workspace import health, listing, mounts, worktree

DESCRIPTION = "Look after the team checkouts that `skilld connect` has wired."
EXAMPLE = "skilld workspace health"
_ACTIONS = {"list": listing, "health": health, "worktree": worktree, "mounts": mounts}


def configure(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", metavar="ACTION", required=True)
    for name, module in _ACTIONS.items():
        action = subcommand(actions, name, module.DESCRIPTION, module.EXAMPLE)
        module.configure(action)
        add_json(action)


def run(arguments: argparse.Namespace) -> int:
    return int(_ACTIONS[arguments.action].run(arguments))
