"""`skilld delete`."""

import argparse

from skilld.cli.common import add_skill_name, open_store
from skilld.cli.proposals import add_consent, settle
from skilld.engine.library import workbench
from skilld.library import authoring

DESCRIPTION = "Move a skill from the managed root to the trash. For any other skill, use `disable`."
EXAMPLE = "skilld delete deploy"


def configure(parser: argparse.ArgumentParser) -> None:
    add_skill_name(parser)
    add_consent(parser)


def run(arguments: argparse.Namespace) -> int:
    store = open_store(arguments)
    with workbench(store) as (bench, _):
        return settle(arguments, store, authoring.delete(bench, arguments.name))
