"""`skilld slim apply`."""

import argparse

from skilld.actions.slim.apply import PlanRun
from skilld.actions.slim.plans import valid_plan
from skilld.cli import output
from skilld.cli.asking import add_yes, confirm
from skilld.cli.common import (
    open_store,
    survey_now,
)
from skilld.cli.proposals import stdout_unless_json
from skilld.slim.documents import SlimFolders
from skilld.slim.language import say
from skilld.system.paths import tilde

DESCRIPTION = (
    "Apply a plan: back up, work in small batches, and roll back one that the agents do not confirm."
)
EXAMPLE = "skilld slim apply 3f2a9c81de"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("id", metavar="ID", help="as `slim plan` printed it")
    add_yes(parser)


def run(arguments: argparse.Namespace) -> int:
    survey = survey_now(arguments)
    plan = valid_plan(survey, arguments.id)
    lang = arguments.lang or plan["lang"]
    with stdout_unless_json(arguments):
        output.columns([(step["name"], step["action"]) for step in plan["steps"] if step["changes"]])
        output.line(say(lang, "plan.backup", path=tilde(plan["backup"])))
    confirm(arguments)
    receipt = PlanRun(open_store(arguments), arguments.id).run(
        lambda batches: output.progress(batches, "Applying")
    )
    if arguments.json:
        output.json(receipt)
        return int(bool(receipt["rolledBack"]))
    done, undone, unsure = (receipt[key] for key in ("done", "rolledBack", "notVerified"))
    output.line(
        say(lang, "apply.conclusion", done=len(done), rolled_back=len(undone), not_verified=len(unsure))
    )
    output.columns([(row["name"], row["reason"]) for row in (*undone, *unsure)], "  ")
    if (tokens := receipt["startupTokens"])["effect"]:
        output.line(
            say(
                lang,
                "apply.tokens",
                before=tokens["before"]["value"],
                after=tokens["after"]["value"],
                effect=say(lang, tokens["effect"]),
            )
        )
    if receipt["settingsChangedMeanwhile"]:
        output.line(say(lang, "apply.meanwhile"))
    output.line(tilde(f"{SlimFolders(survey.inputs.places).plan(arguments.id)}/verification_receipt.json"))
    return int(bool(undone))
