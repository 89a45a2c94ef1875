"""`skilld slim plan`: prints a summary of the new plan, and the command that applies it."""

import argparse

from skilld.actions.slim.plan import write_plan
from skilld.cli import output
from skilld.cli.common import survey_now
from skilld.slim.documents import SlimFolders
from skilld.slim.language import language, say
from skilld.slim.reports import plan_conclusion
from skilld.system.paths import tilde

DESCRIPTION = "Turn a complete review into a plan. No skill is changed."
EXAMPLE = "skilld slim plan"


def configure(parser: argparse.ArgumentParser) -> None:
    """Add nothing, as this stage has no flags of its own."""


def run(arguments: argparse.Namespace) -> int:
    survey, lang = survey_now(arguments), language(arguments.lang)
    plan = write_plan(survey, arguments.profile, lang)
    folder = SlimFolders(survey.inputs.places).plan(plan["id"])
    if arguments.json:
        output.json({"folder": folder, **plan})
        return 0
    output.line(plan_conclusion(plan, lang))
    output.heading(say(lang, "plan.title", id=plan["id"]))
    output.columns(
        [(str(count), say(lang, f"group.{group}")) for group, count in plan["counts"].items()], "  "
    )
    for title_key, lines in (("risks", plan["risks"]), ("missing", plan["missingEvidence"])):
        output.heading(say(lang, title_key))
        for line in lines or [say(lang, "nothing")]:
            output.line("  ", line)
    output.line()
    output.line(say(lang, "plan.backup", path=tilde(plan["backup"])))
    output.line(tilde(f"{folder}/OPERATION_PLAN.md"))
    output.line(say(lang, "plan.next", id=plan["id"]))
    return 0
