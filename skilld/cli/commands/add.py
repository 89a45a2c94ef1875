"""`skilld add`."""

import argparse

from skilld.actions.library import open_library
from skilld.cli.common import open_store
from skilld.cli.drafts import add_file, drafted
from skilld.cli.proposals import add_destination, add_yes_and_json, confirm_and_apply
from skilld.library import authoring
from skilld.library.name_clashes import with_name_clashes
from skilld.requests import Add

DESCRIPTION = "Add a skill to the managed root, from a template in $EDITOR, a file or standard input."
EXAMPLE = """skilld add code-review
skilld add code-review --file draft.md --yes"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", help="lower-case letters, digits and hyphens")
    add_file(parser)
    add_destination(parser)
    add_yes_and_json(parser)


def run(arguments: argparse.Namespace) -> int:
    store, name = open_store(arguments), arguments.name
    with open_library(store, root=arguments.root) as context:
        authoring.check_new_name(context, name)
        with drafted(
            arguments,
            context.places,
            authoring.skill_template(name),
            Add(name, arguments.root),
        ) as content:
            proposal = authoring.add(context, name, content)
            return confirm_and_apply(arguments, store, with_name_clashes(context, proposal))
