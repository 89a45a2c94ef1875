"""`skilld slim plan`: prints a summary of the new plan, and the command that applies it."""

import argparse

from skilld.actions.slim.language import stage_language
from skilld.actions.slim.plan import write_plan
from skilld.cli import output
from skilld.cli.common import survey_now
from skilld.slim.documents import SlimFolders
from skilld.slim.language import say
from skilld.slim.reports import cost_lines, plan_conclusion
from skilld.system.paths import tilde

_LINES_SHOWN = 10  # of the risks, and of the missing evidence

DESCRIPTION = "Turn a complete review into a plan. No skill is changed."
EXAMPLE = "skilld slim plan"


def configure(parser: argparse.ArgumentParser) -> None:
    """Add nothing, as this stage has no flags of its own."""


def run(arguments: argparse.Namespace) -> int:
    survey = survey_now(arguments)
    lang = stage_language(survey.inputs.places, arguments.profile, arguments.lang)
    plan, cost_changes = write_plan(survey, arguments.profile, lang)
    folder = SlimFolders(survey.inputs.places).plan(plan["id"])
    if arguments.json:
        output.json({"folder": folder, **plan})
        return 0
    output.line(plan_conclusion(plan, lang))
    output.heading(say(lang, "plan.title", id=plan["id"]))
    output.columns(
        [(str(count), say(lang, f"group.{group}")) for group, count in plan["counts"].items()], "  "
    )
    output.heading(say(lang, "cost.title"))
    for line in cost_lines(cost_changes, "cost.planned", lang) or [say(lang, "nothing")]:
        output.line("  ", line)
    for title_key, lines in (("risks", plan["risks"]), ("missing", plan["missingEvidence"])):
        output.heading(say(lang, title_key))
        for line in lines[:_LINES_SHOWN] or [say(lang, "nothing")]:
            output.line("  ", line)
        if len(lines) > _LINES_SHOWN:
            output.line("  ", say(lang, "plan.more", count=len(lines) - _LINES_SHOWN))
    output.line()
    output.line(say(lang, "plan.backup", path=tilde(plan["backup"])))
    output.line(say(lang, "plan.report", path=tilde(f"{folder}/OPERATION_PLAN.md")))
    has_changes = any(step["changes"] for step in plan["steps"])
    output.line(say(lang, "plan.next", id=plan["id"]) if has_changes else say(lang, "plan.nothing"))
    return 0
