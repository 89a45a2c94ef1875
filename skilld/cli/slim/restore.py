"""`skilld slim restore`."""

import argparse

from skilld.actions.slim.afterwards import restore
from skilld.cli import output
from skilld.cli.common import add_skill_name, open_store
from skilld.cli.passes import exit_code, outcome_json, print_effects
from skilld.engine.status import link_states

DESCRIPTION = "Bring a skill back for the current project, and record that it was needed."
EXAMPLE = "skilld slim restore pdf"


def configure(parser: argparse.ArgumentParser) -> None:
    add_skill_name(parser)
    parser.add_argument("--global", dest="everywhere", action="store_true", help="bring it back everywhere")


def run(arguments: argparse.Namespace) -> int:
    choice = restore(open_store(arguments), arguments.name, arguments.everywhere)
    outcome = choice.outcome
    # The survey is the one from before the pass, so what was pending is made by now.
    made = [
        state in ("linked", "resident", "pending")
        for _, _, state in link_states(outcome.survey, arguments.name)
    ]
    is_back = bool(made) and all(made)
    if arguments.json:
        output.json({"restored": is_back, **outcome_json(outcome)})
    else:
        where = "everywhere" if arguments.everywhere else "in this project"
        output.line(
            f"{arguments.name} is back {where}."
            if is_back
            else f"{arguments.name} is placed {where}, but not linked."
        )
        print_effects(outcome, choice.problems_before, [arguments.name])
    return exit_code(outcome) or int(not is_back)
