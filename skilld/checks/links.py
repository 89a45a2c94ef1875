"""The check `links`: is every link and generated file as it should be?"""

from skilld.base.lines import problem_groups
from skilld.base.problems import any_error, in_order, problems_json
from skilld.base.requests import Sync
from skilld.base.text import plural
from skilld.checks.model import Check, CheckRun, Report
from skilld.config.check_results import CheckStatus
from skilld.links.describe import change_groups, changes_json, rewrites_json


def _run(request: CheckRun) -> Report:
    survey = request.survey()
    plan, pending = survey.plan, len(survey.pending)
    problems = in_order((*survey.with_dismissals(survey.inputs.warnings), *survey.problems))
    wanted = sum(map(len, survey.layout.links.values()))
    right = wanted - plan.blocked_count - sum(1 for change in plan.changes if change.new)
    summary = f"{right:,} of {wanted:,} are right"
    if pending:
        summary += f"; {plural(pending, 'change')} pending:  {Sync()}"
    return Report(
        status=CheckStatus.FAILED if pending or any_error(problems) else CheckStatus.OK,
        summary=summary,
        content={
            "pending": pending,
            "changes": changes_json(plan.changes),
            "files": rewrites_json(survey.rewrites),
            "problems": problems_json(problems),
        },
        groups=[*change_groups(plan.changes, survey.rewrites), *problem_groups(problems)],
    )


CHECK = Check(
    name="links",
    description="Check that every link is right, so that `skilld sync` has nothing to do.",
    example="skilld check links",
    run=_run,
    order=10,
)
