"""`skilld adopt`."""

import argparse
import time

from skilld.actions.library import open_library
from skilld.cli import output
from skilld.cli.asking import ask, can_ask
from skilld.cli.common import add_skill_name, open_store
from skilld.cli.proposals import add_yes_and_json, confirm_and_apply, print_diff, stdout_unless_json
from skilld.engine.store import Store
from skilld.library import adoption
from skilld.library.proposal import DifferingCopies, Proposal
from skilld.problems import InputError
from skilld.system.paths import absolute, tilde

DESCRIPTION = """Copy a skill from an agent's folder, or from another root, into the managed root.
That is the one root that skilld writes to. Copies in the agents' folders go to the trash, and are
replaced by links. Where copies differ, you choose."""
EXAMPLE = """skilld adopt --all
skilld adopt deploy --from ~/.claude/skills/deploy"""


def configure(parser: argparse.ArgumentParser) -> None:
    add_skill_name(parser, nargs="?")
    parser.add_argument("--all", action="store_true", help="every skill that was found outside the roots")
    parser.add_argument("--from", dest="chosen", metavar="PATH", help="the copy to keep, where they differ")
    add_yes_and_json(parser)


def run(arguments: argparse.Namespace) -> int:
    if bool(arguments.name) == arguments.all or (arguments.all and arguments.chosen):
        raise InputError(
            "usage", "adopt", "adopt takes either a NAME or --all.", "See what was found:  skilld list"
        )
    return adopt(
        arguments, open_store(arguments), arguments.name, arguments.chosen and absolute(arguments.chosen)
    )


def adopt(arguments: argparse.Namespace, store: Store, name: str | None, chosen: str | None = None) -> int:
    """Adopt one skill, or with no name all that were found, and ask where copies differ."""
    with open_library(store) as context:

        def propose(choices: dict[str, str]) -> Proposal:
            if name is None:
                return adoption.adopt_all(context, choices)
            return adoption.adopt(context, name, chosen or next(iter(choices.values()), None))

        proposal = propose({})
        with stdout_unless_json(arguments):
            choices = {
                each.name: path for each in proposal.differing_copies if (path := _choose(each, arguments))
            }
        proposal = propose(choices) if choices else proposal
        return confirm_and_apply(arguments, store, proposal)


def _choose(differing: DifferingCopies, arguments: argparse.Namespace) -> str | None:
    """Show how the copies differ, and return the path of the one that the user keeps, if they choose."""
    if arguments.yes and arguments.all:
        return None
    output.heading(f"The copies of {differing.name} differ")
    for copy in differing.copies:
        print_diff(copy.diff)
    numbered = {str(number): copy for number, copy in enumerate(differing.copies, 1)}
    for number, copy in numbered.items():
        changed = time.strftime("%Y-%m-%d %H:%M", time.localtime(copy.changed))
        output.line(f"  {number}. {', '.join(map(tilde, copy.paths))} (changed {changed})")
    while (
        can_ask()
        and not arguments.yes
        and (answer := ask("Which one stays? The others go to the trash. [skip]"))
    ):
        if answer in numbered:
            return numbered[answer].paths[0]
        if "skip".startswith(answer.lower()):
            break
    return None
