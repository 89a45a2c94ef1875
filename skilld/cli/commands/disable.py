"""`skilld disable`."""

import argparse

from skilld.actions.switching import disable
from skilld.cli.common import open_store
from skilld.cli.switching import add_switch_arguments, report_switch

DESCRIPTION = "Switch a skill off: its links go, and its files stay. The choice is kept in policy.json."
EXAMPLE = """skilld disable deploy
skilld disable 'pdf-*' --agent codex   # the other agents keep them
skilld disable deploy --root host   # let the next root's copy take over"""


def configure(parser: argparse.ArgumentParser) -> None:
    add_switch_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    return report_switch(
        arguments, "disabled", disable(open_store(arguments), arguments.name, arguments.root, arguments.agent)
    )
