"""`skilld enable`."""

import argparse

from skilld.cli.common import request_of
from skilld.cli.switching import add_switch_arguments, run_switch
from skilld.requests import Enable

DESCRIPTION = (
    "Switch a skill on again: every source of it for every agent, or only for a --root or an --agent."
)
EXAMPLE = "skilld enable deploy"


def configure(parser: argparse.ArgumentParser) -> None:
    add_switch_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    return run_switch(arguments, request_of(Enable, arguments))
