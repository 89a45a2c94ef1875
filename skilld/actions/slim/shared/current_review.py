"""Checks that a review is complete, can be carried out, and still describes the installed skills."""

from skilld.actions.slim.shared.installed import all_instances
from skilld.clock import iso
from skilld.problems import Remedy, SkilldError
from skilld.reconcile.survey import Survey
from skilld.requests import Command
from skilld.slim.decisions import SkillReview
from skilld.slim.documents import SlimFolders, stage_command
from skilld.slim.faults import refuse_faults
from skilld.slim.instances import revision


def current_review(survey: Survey, profile: str) -> SkillReview:
    """Return the profile's review. Raise if it is a draft, or if no plan can be made from it."""
    review = SkillReview(SlimFolders(survey.inputs.places), profile)
    if not review.complete:
        remedy = f"Complete it:  {stage_command('review', profile)}"
        raise SkilldError("draft-review", profile, "The review is still a draft.", remedy)
    check_ready_to_plan(survey, review)
    return review


def check_ready_to_plan(survey: Survey, review: SkillReview) -> None:
    """Raise if a skill has changed or was restored since the audit, or if a choice has a fault."""
    inventory = review.inventory
    projects = [project["location"] for project in inventory["projects"]]
    restored_since = any(
        iso(restored_at) > inventory["generatedAt"]
        for placement in survey.inputs.policy.placements.values()
        for restored_at in placement.triggered
    )
    if restored_since or revision(all_instances(survey, projects)) != inventory["inventoryRevision"]:
        remedy = Remedy("Audit again, which keeps your decisions on unchanged skills", Command("slim audit"))
        raise SkilldError("inventory-drift", "audit", "The skills have changed since the audit.", remedy)
    refuse_faults(review, survey.inputs.policy.placements)
