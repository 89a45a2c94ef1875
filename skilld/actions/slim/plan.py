"""`slim plan`: writes the steps that follow from a complete review. No skill changes."""

from skilld.actions.slim.shared.current_review import current_review
from skilld.reconcile.routes import Role
from skilld.reconcile.survey import Survey
from skilld.slim.costs import CostChange, CostModel
from skilld.slim.documents import SlimFolders, write_document
from skilld.slim.formats import OperationPlan
from skilld.slim.planning import make_plan
from skilld.slim.pruning import prune_plans
from skilld.slim.reports import plan_report
from skilld.system.files import write_file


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
