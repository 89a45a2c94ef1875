"""`slim restore`: brings a skill back, for the current project or everywhere."""

import argparse
import os
import time
from functools import partial

from skilld.base.git.commands import top_of
from skilld.base.problems import SkilldError
from skilld.config.policy import Place, SlimPlace
from skilld.links.survey import Survey
from skilld.operations.committing import choice, choose
from skilld.operations.operation import Operation
from skilld.skills.sources import effective_or_first
from skilld.slim.choices import checked_project, placement_of, present_choice, with_placement
from skilld.status import link_states
from skilld.terminal import output
from skilld.terminal.arguments import Subcommand, add_selectors, add_verbose, open_store
from skilld.terminal.passes import exit_code, outcome_json, print_effects
from skilld.terminal.several import run_for_each

_KEPT_RESTORE_TIMES = 20
_NO_PLACEMENT = SlimPlace(Place.GLOBAL, (), (), since=0, critical=False, lang="en", triggered=())


def restored(old: SlimPlace, project: str | None = None) -> SlimPlace:
    """Return the placement after a restore to this project, or to everywhere. It records when that was.

    The trigger shell goes in both cases, as Claude would prefer the shell to the project's skill.
    """
    now = round(time.time(), 3)
    return old._replace(
        place=Place.PROJECT if project else Place.GLOBAL,
        projects=tuple(dict.fromkeys((*old.projects, project))) if project else (),
        triggers=(),
        since=now,
        triggered=(*old.triggered, now)[-_KEPT_RESTORE_TIMES:],
    )


def _propose(name: str, folder: str | None, survey: Survey) -> Operation:
    if not (entries := survey.sources.called(name)):
        raise survey.unknown_skill_error(name)
    name, policy = effective_or_first(entries).name, survey.inputs.policy
    if present_choice(policy, name).decision == "global":
        raise SkilldError("not-placed", name, f"{name} is global already.", "There is nothing to restore.")
    old = placement_of(policy, name) or _NO_PLACEMENT
    project = folder and checked_project(name, folder, "Run this in a project, or add --global.")
    return choice(
        f"slim restore {name}", survey, with_placement(policy, name, restored(old, project)), [name]
    )


def _configure_restore(parser: argparse.ArgumentParser) -> None:
    add_selectors(parser, nargs="+")
    parser.add_argument("--global", dest="everywhere", action="store_true", help="bring it back everywhere")
    add_verbose(parser)


def _restore_one(arguments: argparse.Namespace) -> int:
    name = arguments.name
    folder = None if arguments.everywhere else top_of(".") or os.getcwd()
    change = choose(open_store(arguments), partial(_propose, name, folder))
    states = {state for _, _, state in link_states(change.outcome.survey, name)}
    # The survey was taken at the start of the pass, which has made the `pending` links since.
    is_linked = bool(states) and states <= {"linked", "resident", "pending"}
    if arguments.json:
        output.json({"restored": is_linked, **outcome_json(change.outcome)})
    else:
        where = "in this project" if folder else "everywhere"
        if is_linked:
            output.line(f"{name} is back {where}.")
        else:
            output.line(f"{name} is placed {where}, but it is not linked.")
        print_effects(change.outcome, change.problems_before, [name], arguments.verbose)
    return exit_code(change.outcome) if is_linked else 1


RESTORE_COMMAND = Subcommand(
    description="Bring a skill back for the current project, and record that it was needed.",
    example="skilld slim restore pdf",
    configure=_configure_restore,
    run=partial(run_for_each, run_one=_restore_one),
)
