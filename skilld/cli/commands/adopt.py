"""`skilld adopt`."""

import argparse

from skilld.actions.auto_adoption import adopt_quiet_skills
from skilld.actions.batches import propose_for_each
from skilld.actions.library import open_library
from skilld.actions.selecting import select
from skilld.cli.asking import agrees, can_ask
from skilld.cli.common import add_selectors, open_store
from skilld.cli.proposals import add_destination, add_yes_and_json, confirm_and_apply, stdout_unless_json
from skilld.cli.variants import choose_variant
from skilld.engine.store import Store
from skilld.library import adoption
from skilld.library.adoption import Choices
from skilld.library.operation import LibraryContext, Operation
from skilld.problems import InputError, Remedy
from skilld.requests import ListSkills
from skilld.system.paths import absolute, tilde

DESCRIPTION = """Copy skills from the agents' folders, or from another root, into the managed root.
Copies in the agents' folders go to the trash, and are replaced by links. Where copies differ, you choose."""
EXAMPLE = """skilld adopt --all
skilld adopt deploy --from ~/.claude/skills/deploy
skilld adopt review --root team"""


def configure(parser: argparse.ArgumentParser) -> None:
    add_selectors(parser, nargs="*")
    parser.add_argument("--all", action="store_true", help="every skill that was found outside the roots")
    parser.add_argument("--from", dest="chosen", metavar="PATH", help="the copy to keep, where they differ")
    add_destination(parser)
    parser.add_argument(
        "--link", action="store_true", help="where a skill is a link into a git checkout, keep it a link"
    )
    parser.add_argument("--for-daemon", help=argparse.SUPPRESS)
    add_yes_and_json(parser)


def run(arguments: argparse.Namespace) -> int:
    store = open_store(arguments)
    if arguments.for_daemon:
        # The daemon reads the new log lines from this output.
        store.log.echo = lambda lines: print(*lines, sep="\n", flush=True)
        adopt_quiet_skills(store)
        return 0
    if bool(arguments.name) == arguments.all or (arguments.chosen and len(arguments.name) != 1):
        message = "adopt takes either skills or --all, and --from goes with one skill."
        raise InputError("usage", "adopt", message, Remedy("See what was found", ListSkills()))
    return adopt(arguments, store)


def adopt(arguments: argparse.Namespace, store: Store) -> int:
    """Adopt the named skills, or all that were found. Ask where copies differ, or where one is a link."""
    with open_library(store, root=arguments.root) as context:
        proposal = _propose(arguments, context, Choices())
        with stdout_unless_json(arguments):
            kept = {
                each.name: path
                for each in proposal.differing_copies
                if (path := choose_variant(each, arguments))
            }
            if kept:
                proposal = _propose(arguments, context, Choices(kept))
            linked = {name for name, checkout in proposal.forks if _keeps_link(arguments, name, checkout)}
        if linked:
            proposal = _propose(arguments, context, Choices(kept, linked))
        return confirm_and_apply(arguments, store, proposal)


def _propose(arguments: argparse.Namespace, context: LibraryContext, choices: Choices) -> Operation:
    if arguments.all:
        return adoption.adopt_all(context, choices)
    selection = select(context.survey, arguments.name, [each.name for each in context.survey.found])
    given = arguments.chosen and absolute(arguments.chosen)
    return propose_for_each(
        "adopt",
        selection,
        lambda skill: adoption.adopt(
            context, skill.name, choices, given or (skill.source and skill.source.path)
        ),
    )


def _keeps_link(arguments: argparse.Namespace, name: str, checkout: str) -> bool:
    if arguments.link or arguments.yes or not can_ask():
        return bool(arguments.link)
    return agrees(
        f"{name} is a link into {tilde(checkout)}. Keep it a link, so that it follows your work there?"
    )
