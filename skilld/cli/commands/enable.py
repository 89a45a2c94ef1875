"""`skilld enable`."""

import argparse

from skilld.actions.switching import enable
from skilld.cli.common import open_store
from skilld.cli.switching import add_switch_arguments, report_switch

DESCRIPTION = (
    "Switch a skill on again: every source of it for every agent, or only for a --root or an --agent."
)
EXAMPLE = "skilld enable deploy"


def configure(parser: argparse.ArgumentParser) -> None:
    add_switch_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    return report_switch(
        arguments, "enabled", enable(open_store(arguments), arguments.name, arguments.root, arguments.agent)
    )
