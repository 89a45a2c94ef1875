"""`skilld delete`."""

import argparse

from skilld.actions.batches import propose_for_each
from skilld.actions.selecting import lost_sources, select
from skilld.cli.common import add_selectors, open_store
from skilld.cli.parser import add_project
from skilld.cli.projects import open_library_or_project
from skilld.cli.proposals import add_yes_and_json, confirm_and_apply
from skilld.library import authoring
from skilld.library.project_links import for_project

DESCRIPTION = "Move skills from the managed root to the trash. For any other skill, use `disable`."
EXAMPLE = "skilld delete deploy"


def configure(parser: argparse.ArgumentParser) -> None:
    add_selectors(parser, nargs="+")
    add_project(parser)
    add_yes_and_json(parser)


def run(arguments: argparse.Namespace) -> int:
    store = open_store(arguments)
    with open_library_or_project(arguments, store) as context:
        proposal = propose_for_each(
            "delete",
            select(context.survey, arguments.name, gone=lost_sources(context.survey)),
            lambda each: authoring.delete(context, each.name, each.source.path if each.source else None),
        )
        return confirm_and_apply(arguments, store, for_project(context, proposal))
