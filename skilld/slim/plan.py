"""`slim plan`: writes the steps that follow from a complete review. No skill changes."""

import argparse

from skilld.base.files import write_file
from skilld.base.paths import tilde
from skilld.links.routes import Role
from skilld.links.survey import Survey
from skilld.slim.costs import CostChange, CostModel
from skilld.slim.documents import SlimFolders, prune_plans, write_document
from skilld.slim.formats import OperationPlan
from skilld.slim.language import say
from skilld.slim.planning import make_plan
from skilld.slim.reports import cost_lines, plan_conclusion, plan_report
from skilld.slim.stages import current_review, stage_language
from skilld.terminal import output
from skilld.terminal.arguments import Subcommand, survey_now


def write_plan(survey: Survey, profile: str, lang: str) -> tuple[OperationPlan, list[CostChange]]:
    """Make a plan from the profile's review, store it as Markdown and as JSON, and say what it saves."""
    slim_folders = SlimFolders(survey.inputs.places)
    review = current_review(survey, profile)
    plan = make_plan(
        review,
        slim_folders=slim_folders,
        profile=profile,
        policy=survey.inputs.policy,
        agents=survey.inputs.agents,
        need_adoption=_names_in_agent_folders(survey),
        lang=lang,
    )
    write_file(f"{slim_folders.plan(plan['id'])}/OPERATION_PLAN.md", plan_report(plan, lang).encode())
    write_document(slim_folders.plan_file(plan["id"]), plan)
    prune_plans(slim_folders)
    costs = CostModel(survey.inputs.policy.placements, survey.inputs.agents, lang)
    return plan, costs.compare(review.skills.values(), review.choices(), review.plugins)


def _names_in_agent_folders(survey: Survey) -> set[str]:
    """Return the names of the skills that are in an agent's folder without a link of skilld's.

    A pass cannot take such a skill out of that folder, so it must be adopted first.
    """
    names = {each.name for each in survey.found}
    for folder, sources in survey.layout.residents.items():
        if sources and survey.routes.folders[folder].role > Role.LEDGER_ONLY:
            names.update(source.name for source in sources)
    return names


_LINES_SHOWN = 10  # of the risks, and of the missing evidence


def _configure_plan(parser: argparse.ArgumentParser) -> None:
    """Add nothing, as this stage has no flags of its own."""


def _run_plan(arguments: argparse.Namespace) -> int:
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


PLAN_COMMAND = Subcommand(
    description="Turn a complete review into a plan. No skill is changed.",
    example="skilld slim plan",
    configure=_configure_plan,
    run=_run_plan,
)
