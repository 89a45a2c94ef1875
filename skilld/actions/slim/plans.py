"""Making a plan, and checking that one still holds."""

from skilld.actions.slim.audit import all_instances
from skilld.clock import iso
from skilld.problems import SkilldError
from skilld.reconcile.routes import Role
from skilld.reconcile.survey import Survey
from skilld.slim.decisions import Review
from skilld.slim.documents import Document, SlimFolders, read_document, write_document
from skilld.slim.instances import revision
from skilld.slim.planning import make_plan, review_digest
from skilld.slim.reports import plan_report
from skilld.system.files import write_file


def _current_review(survey: Survey, profile: str) -> Review:
    review = Review(SlimFolders(survey.inputs.places), profile)
    if not review.complete:
        raise SkilldError(
            "draft-review", profile, "The review is still a draft.", "Complete it:  skilld slim review"
        )
    projects = [project["location"] for project in review.inventory["projects"]]
    restores = (moment for each in survey.inputs.policy.placements.values() for moment in each.triggered)
    restored = any(iso(moment) > review.inventory["generatedAt"] for moment in restores)
    if restored or revision(all_instances(survey, projects)) != review.inventory["inventoryRevision"]:
        remedy = "Audit again, which keeps your decisions on unchanged skills:  skilld slim audit"
        raise SkilldError("inventory-drift", "audit", "The skills have changed since the audit.", remedy)
    return review


def write_plan(survey: Survey, profile: str, lang: str) -> Document:
    inputs, slim_folders = survey.inputs, SlimFolders(survey.inputs.places)
    lodged = {each.name for each in survey.found}
    for real, sources in survey.layout.residents.items():
        lodged.update(
            source.name for source in sources if survey.routes.folders[real].role > Role.LEDGER_ONLY
        )
    plan = make_plan(
        _current_review(survey, profile), slim_folders, profile, inputs.policy, inputs.agents, lodged, lang
    )
    write_file(f"{slim_folders.plan(plan['id'])}/OPERATION_PLAN.md", plan_report(plan, lang).encode())
    write_document(f"{slim_folders.plan(plan['id'])}/operation-plan.json", plan)
    return plan


def valid_plan(survey: Survey, identifier: str) -> Document:
    folder = SlimFolders(survey.inputs.places).plan(identifier)
    plan = read_document(f"{folder}/operation-plan.json", "steps", "profile", "reviewDigest", "lang")
    remedy = "Make a new one:  skilld slim plan"
    if plan is None:
        raise SkilldError("unknown-plan", identifier, f"There is no plan {identifier}.", remedy)
    if (read_document(f"{folder}/verification_receipt.json") or {}).get("finished"):
        raise SkilldError("applied-already", identifier, f"Plan {identifier} has been applied.", remedy)
    if review_digest(_current_review(survey, plan["profile"])) != plan["reviewDigest"]:
        raise SkilldError(
            "plan-outdated", identifier, "The review has changed since this plan was made.", remedy
        )
    return {**plan, "backup": f"{folder}/backup"}
