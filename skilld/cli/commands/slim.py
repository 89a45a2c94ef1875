"""`skilld slim`: hands each stage to its module in cli/slim/."""

import argparse

from skilld.cli.parser import add_json, subcommand
from skilld.cli.slim import apply, audit, delete, plan, recheck, restore, review, usage
from skilld.slim.documents import DEFAULT_PROFILE
from skilld.slim.language import LANGUAGES

DESCRIPTION = """Give each skill one of three places: global, chosen projects, or behind a trigger shell.
A trigger shell is a short stand-in that tells the agent to ask you before it loads the skill.
You start each stage yourself. No stage starts the next one."""
EXAMPLE = """skilld slim audit
skilld slim review"""
_STAGES = {
    "audit": audit,
    "usage": usage,
    "review": review,
    "plan": plan,
    "apply": apply,
    "restore": restore,
    "delete": delete,
    "recheck": recheck,
}


def configure(parser: argparse.ArgumentParser) -> None:
    stages = parser.add_subparsers(dest="stage", metavar="STAGE", required=True)
    for name, module in _STAGES.items():
        stage = subcommand(stages, name, module.DESCRIPTION, module.EXAMPLE)
        module.configure(stage)
        if module in (audit, review, plan, apply):
            stage.add_argument(
                "--lang", choices=LANGUAGES, help="the language; later stages keep it (default: the locale's)"
            )
            stage.add_argument(
                "--profile", default=DEFAULT_PROFILE, help="the name of a separate set of decisions"
            )
        add_json(stage)


def run(arguments: argparse.Namespace) -> int:
    return int(_STAGES[arguments.stage].run(arguments))
