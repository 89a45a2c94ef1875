"""`skilld workspace list`: lists the connected checkouts and their agents."""

import argparse

from skilld.cli import output
from skilld.cli.common import survey_any_config
from skilld.cli.connections import connection_rows, connections_json
from skilld.requests import Command

DESCRIPTION = "List the connected checkouts and their agents."
EXAMPLE = "skilld workspace list"


def configure(parser: argparse.ArgumentParser) -> None:
    """Add nothing, as this command has no argument of its own."""


def run(arguments: argparse.Namespace) -> int:
    survey = survey_any_config(arguments)
    if arguments.json:
        output.json({"workspaces": connections_json(survey)})
    elif rows := connection_rows(survey):
        output.columns([("CHECKOUT", "AGENT", "STATE", ""), *rows])
    else:
        output.line(f"No checkout is connected. In one, run:  {Command('connect AGENT')}")
    return 0
