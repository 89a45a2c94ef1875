"""The check `discovery`: does each real agent load the skills that are linked for it?

`status` and the daemon import this module, so it imports what is slow only inside its functions.
"""

import shutil

from skilld.agents import registry
from skilld.base.files import stamp_of
from skilld.checks.discovery.targets import NAME, add_agent_flag, chosen_agents, links_premise, probe_targets
from skilld.checks.model import Check, CheckRun, Report, Review, Schedule, report_on_agents
from skilld.config.check_results import CheckResult, CheckStatus, ResultStore
from skilld.links.survey import Survey


def _run(request: CheckRun) -> Report:
    from skilld.checks.discovery.asking import discover, result_groups, results_json

    results = discover(request, chosen_agents(request.options, request.inputs))
    return report_on_agents([each.status for each in results], results_json(results), result_groups(results))


def _schedule(survey: Survey, results: ResultStore) -> Schedule | None:
    """Probe on the timer, and when a skill, a link or an agent's program has changed."""
    settings, targets = survey.inputs.config.discovery, probe_targets(survey.inputs)
    probes = (registry()[target.agent].probe for target in targets)
    programs = (path for probe in probes if probe and (path := shutil.which(probe.program)))
    # An upgrade replaces the program's file, so this notices one without running anything.
    builds = [stamp_of(path) for path in programs]
    has_results = any(
        each.check == NAME and each.status is not CheckStatus.SKIPPED for each in results.load().values()
    )
    if settings.interval is None or not (builds or has_results):
        return None
    contents = hash(tuple(reading.digest for reading in survey.readings.values()))
    links = hash(tuple(source.path for links in survey.layout.links.values() for source in links.values()))
    return Schedule(
        interval=settings.interval,
        timeout=2 * settings.timeout + 120,
        subject=(targets, builds, contents, links, survey.plan.blocked),
    )


def _review(survey: Survey, results: ResultStore, result: CheckResult) -> Review | None:
    """Say whether the agent's skills have changed since a stored result, and which problems remain."""
    target = next((each for each in probe_targets(survey.inputs) if each.key == result.key), None)
    if target is None:
        return None
    changed = bool(result.premise) and result.premise != links_premise(survey, target)
    if not results.problems.of(result.key):
        return Review((), changed)
    from skilld.checks.discovery.proofs import still_valid_problems

    return Review(still_valid_problems(survey, results, target), changed)


CHECK = Check(
    name=NAME,
    description="""Ask each agent which skills it loads, and compare that with what is linked for it.
Each runs logged out, in a scratch home, without your hooks or MCP servers.""",
    example="skilld check discovery --agent codex",
    run=_run,
    order=30,
    configure=add_agent_flag,
    waiting_text="Asking the agents",
    schedule=_schedule,
    review=_review,
)
