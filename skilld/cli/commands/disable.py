"""`skilld disable`."""

import argparse

from skilld.cli.common import request_of
from skilld.cli.switching import add_switch_arguments, run_switch
from skilld.requests import Disable

DESCRIPTION = "Switch a skill off: its links go, and its files stay. The choice is kept in policy.json."
EXAMPLE = """skilld disable deploy
skilld disable 'pdf-*' --agent codex   # the other agents keep them
skilld disable deploy --root host   # let the next root's copy take over"""


def configure(parser: argparse.ArgumentParser) -> None:
    add_switch_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    return run_switch(arguments, request_of(Disable, arguments))
