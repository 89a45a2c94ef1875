"""The check `context`: what does each agent's model really get of the skills that the agent loads?

`status` and the daemon import this module, so it imports what is slow only inside its functions.
"""

from skilld.base.requests import RunCheck
from skilld.checks.discovery.targets import add_agent_flag, chosen_agents
from skilld.checks.model import Check, CheckRun, Report, Review
from skilld.config.check_results import CheckResult, ResultStore
from skilld.links.survey import Survey


def _run(request: CheckRun) -> Report:
    from skilld.checks.context.describe import measured_report
    from skilld.checks.context.measuring import measure

    measurements = measure(request, chosen_agents(request.options, request.inputs))
    return measured_report(measurements, request.options.verbose)


def _recall(request: CheckRun) -> Report:
    from skilld.checks.context.describe import stored_report
    from skilld.checks.context.results import last_measurements

    return stored_report(last_measurements(request.survey(), request.results.folder))


def _review(survey: Survey, results: ResultStore, result: CheckResult) -> Review | None:
    from skilld.checks.context.results import review

    return review(survey, results, result)


CHECK = Check(
    name="context",
    description="""Show what each agent's model gets of each skill: all of its description, a part of it,
only its name, or nothing. Each agent runs in a scratch home, against a stand-in model on this machine.
It exits 1 if a skill never reaches a model, unless you or the skill's author chose that.""",
    example="skilld check context --agent claude",
    run=_run,
    order=35,
    configure=add_agent_flag,
    waiting_text="Recording what the agents send",
    among_others=_recall,
    schedule=lambda _survey, _results: None,  # `status` shows it, and the daemon never runs it
    review=_review,
    without_result=lambda _: f"not measured. To see what each model gets:  {RunCheck('context')}",
)
