"""`skilld edit`."""

import argparse

from skilld.actions.library import open_library
from skilld.cli.common import add_selectors, open_store
from skilld.cli.drafts import add_file, drafted
from skilld.cli.proposals import add_yes_and_json, confirm_and_apply
from skilld.cli.several import run_for_each
from skilld.library import authoring
from skilld.library.name_clashes import with_name_clashes
from skilld.requests import Edit, exactly

DESCRIPTION = """Edit a copy of a skill's SKILL.md, see the diff, and write it after a yes.
In a shared root, a change that brings in a leak is refused."""
EXAMPLE = """skilld edit deploy
skilld edit deploy --file draft.md"""


def configure(parser: argparse.ArgumentParser) -> None:
    add_selectors(parser, nargs="+")
    parser.add_argument("--root", metavar="R", help="the source in this root, not the effective one")
    add_file(parser)
    add_yes_and_json(parser)


def run(arguments: argparse.Namespace) -> int:
    return run_for_each(arguments, _run_one)


def _run_one(arguments: argparse.Namespace) -> int:
    store = open_store(arguments)
    with open_library(store) as context:
        before = authoring.original(context, arguments.name, arguments.root)
        again = Edit(exactly(arguments.name), arguments.root)
        with drafted(arguments, context.places, before.content, again) as content:
            proposal = authoring.edit(context, before, content)
            return confirm_and_apply(arguments, store, with_name_clashes(context, proposal))
