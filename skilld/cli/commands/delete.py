"""`skilld delete`."""

import argparse

from skilld.actions.library import open_library
from skilld.cli.common import add_skill_name, open_store
from skilld.cli.proposals import add_yes_and_json, confirm_and_apply
from skilld.library import authoring

DESCRIPTION = "Move a skill from the managed root to the trash. For any other skill, use `disable`."
EXAMPLE = "skilld delete deploy"


def configure(parser: argparse.ArgumentParser) -> None:
    add_skill_name(parser)
    add_yes_and_json(parser)


def run(arguments: argparse.Namespace) -> int:
    store = open_store(arguments)
    with open_library(store) as context:
        return confirm_and_apply(arguments, store, authoring.delete(context, arguments.name))
