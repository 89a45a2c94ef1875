"""`skilld slim`."""

import argparse

from skilld.cli.parser import add_json, subcommand
from skilld.cli.slim import apply, audit, delete, plan, recheck, restore, review, usage
from skilld.slim.language import LANGUAGES

DESCRIPTION = """Give each skill one of three places: global, chosen projects, or behind a trigger shell.
Audit and review, plan, apply, and delete are four separate steps. None implies the next."""
EXAMPLE = """skilld slim audit
skilld slim review"""
_STAGES = {
    each.__name__.rpartition(".")[2]: each
    for each in (audit, usage, review, plan, apply, restore, delete, recheck)
}


def configure(parser: argparse.ArgumentParser) -> None:
    stages = parser.add_subparsers(dest="stage", metavar="STAGE", required=True)
    for name, module in _STAGES.items():
        stage = subcommand(stages, name, module.DESCRIPTION, module.EXAMPLE)
        module.configure(stage)
        if module in (audit, review, plan, apply):
            stage.add_argument("--lang", choices=LANGUAGES, help="default: by the locale")
            stage.add_argument("--profile", default="default", help="a set of decisions of its own")
        add_json(stage)


def run(arguments: argparse.Namespace) -> int:
    return int(_STAGES[arguments.stage].run(arguments))
