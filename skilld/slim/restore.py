"""`slim restore`: brings a skill back, for the current project or everywhere."""

import argparse
import os
import time
from typing import NamedTuple

from skilld.base.git.commands import top_of
from skilld.base.problems import SkilldError
from skilld.config.policy import Place
from skilld.links.store import Store
from skilld.links.survey import Survey
from skilld.operations.committing import Committed, choice, choose
from skilld.operations.operation import Operation
from skilld.slim.choices import checked_project
from skilld.slim.stages import source_and_placement, with_placements
from skilld.status import link_states
from skilld.terminal import output
from skilld.terminal.arguments import Subcommand, add_selectors, open_store
from skilld.terminal.passes import exit_code, outcome_json, print_effects
from skilld.terminal.several import run_for_each

_KEPT_RESTORE_TIMES = 20


class RestoreResult(NamedTuple):
    change: Committed
    is_linked: bool  # False if the skill is placed, but one of its links could not be made


def restore(store: Store, name: str, everywhere: bool) -> RestoreResult:
    """Place the skill in the current project or everywhere, and record when it was needed.

    Its trigger shell is removed in both cases, as Claude would prefer the shell to the project's skill.
    """
    current_project = top_of(".") or os.getcwd()

    def propose(survey: Survey) -> Operation:
        source, old = source_and_placement(survey, name)
        if old is None or old.place is Place.GLOBAL:
            message = f"{source.name} is global already."
            raise SkilldError("not-placed", name, message, "There is nothing to restore.")
        projects: tuple[str, ...] = ()
        if not everywhere:
            project = checked_project(source.name, current_project, "Run this in a project, or add --global.")
            projects = tuple(dict.fromkeys((*old.projects, project)))
        now = round(time.time(), 3)
        new = old._replace(
            place=Place.GLOBAL if everywhere else Place.PROJECT,
            projects=projects,
            triggers=(),
            since=now,
            triggered=(*old.triggered, now)[-_KEPT_RESTORE_TIMES:],
        )
        policy = with_placements(survey.inputs.policy, {source.name: new})
        return choice(f"slim restore {source.name}", survey, policy, [source.name])

    change = choose(store, propose)
    return RestoreResult(change, _is_linked(change.outcome.survey, name))


def _is_linked(survey: Survey, name: str) -> bool:
    """Tell whether the skill belongs in at least one folder, and is in all of those."""
    states = {state for _, _, state in link_states(survey, name)}
    # The survey was taken at the start of the pass, which has made the `pending` links since.
    return bool(states) and states <= {"linked", "resident", "pending"}


def _configure_restore(parser: argparse.ArgumentParser) -> None:
    add_selectors(parser, nargs="+")
    parser.add_argument("--global", dest="everywhere", action="store_true", help="bring it back everywhere")


def _run_restore(arguments: argparse.Namespace) -> int:
    return run_for_each(arguments, _run_one)


def _run_one(arguments: argparse.Namespace) -> int:
    change, is_linked = restore(open_store(arguments), arguments.name, arguments.everywhere)
    if arguments.json:
        output.json({"restored": is_linked, **outcome_json(change.outcome)})
    else:
        where = "everywhere" if arguments.everywhere else "in this project"
        if is_linked:
            output.line(f"{arguments.name} is back {where}.")
        else:
            output.line(f"{arguments.name} is placed {where}, but it is not linked.")
        print_effects(change.outcome, change.problems_before, [arguments.name])
    return exit_code(change.outcome) if is_linked else 1


RESTORE_COMMAND = Subcommand(
    description="Bring a skill back for the current project, and record that it was needed.",
    example="skilld slim restore pdf",
    configure=_configure_restore,
    run=_run_restore,
)
