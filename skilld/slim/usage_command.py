"""`slim usage`: reports which skills the agents' conversations called."""

import argparse
import sys
import time
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from skilld import agents
from skilld.base.clock import iso
from skilld.base.paths import tilde
from skilld.base.problems import SkilldError
from skilld.base.text import join_words, plural
from skilld.links.survey import Survey
from skilld.slim.conversations import Conversations, ShowProgress, read_conversations
from skilld.slim.formats import Measurement, labelled
from skilld.slim.stages import all_instances, known_projects
from skilld.slim.usage import Coverage, Usage, coverage_by_agent, coverage_json, sum_up
from skilld.terminal import output
from skilld.terminal.arguments import Subcommand, survey_now


class UsageReport(NamedTuple):
    session_id: str | None  # None if it covers all conversations
    coverage: Mapping[str, Coverage]  # by agent
    skills: Sequence[Usage]  # most used first
    unreadable: Sequence[str]  # the agent of each file that could not be read


def report_usage(survey: Survey, session_prefix: str | None, show: ShowProgress) -> UsageReport:
    """Sum up the calls in all conversations, or in the one whose id starts with `session_prefix`.

    The records of every known agent count, whether skilld serves it or not.
    """
    inputs = survey.inputs
    all_agents = agents.configured(agents.registry(), inputs.environment)
    conversations = read_conversations(all_agents, inputs.environment, inputs.places.state, show)
    session_id = None
    if session_prefix is not None:
        session_id = _find_session_id(conversations, session_prefix)
        sessions = tuple(each for each in conversations.sessions if each.id == session_id)
        conversations = conversations._replace(sessions=sessions)
    instances = all_instances(survey, known_projects(inputs, conversations))
    calls_by_skill = conversations.calls_by_skill({name for each in instances for name in each.call_names})
    skills = [sum_up(name, calls) for name, calls in calls_by_skill.items()]
    skills.sort(key=lambda usage: (-usage.calls, usage.skill))
    return UsageReport(session_id, coverage_by_agent(conversations), skills, conversations.unreadable)


def _find_session_id(conversations: Conversations, prefix: str) -> str:
    """Return the id that equals the prefix, or the only one that starts with it. Otherwise raise."""
    ids = sorted({each.id for each in conversations.sessions if each.id.startswith(prefix)})
    if prefix in ids:
        return prefix
    if len(ids) == 1:
        return ids[0]
    if ids:
        message = (
            f"{len(ids)} conversations have an id that starts with {prefix}, such as {join_words(ids[:3])}."
        )
    else:
        message = f"No agent has a conversation with the id {prefix}."
    raise SkilldError("unknown-session", prefix, message, "Give the id that the agent shows for it.")


def _configure_usage(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--session", metavar="ID", help="only this conversation; the start of its id is enough"
    )


def _run_usage(arguments: argparse.Namespace) -> int:
    with output.meter("Reading the agents' records") as show:
        report = report_usage(survey_now(arguments), arguments.session, show)
    if arguments.json:
        skills = [_usage_json(usage) for usage in report.skills]
        agents = {agent: coverage_json(coverage) for agent, coverage in report.coverage.items()}
        output.json({"session": report.session_id, "skills": skills, "agents": agents})
    else:
        _print_report(report)
    return 0


def _usage_json(usage: Usage) -> dict[str, object]:
    return {
        "name": usage.skill,
        "calls": labelled(usage.calls, Measurement.OBSERVED),
        "lastUsedAt": iso(usage.times[-1]) if usage.times else None,
        "agents": list(usage.calls_by_agent),
        "projects": usage.projects,
    }


def _print_report(report: UsageReport) -> None:
    if report.skills:
        headers = ("SKILL", "CALLS OBSERVED", "LAST", "AGENTS", "PROJECTS")
        output.table(headers, [_usage_cells(usage) for usage in report.skills])
    elif report.coverage:
        output.line("No calls were observed.")
    else:
        output.line("Usage is unavailable, because no agent has conversation records here.")
    for agent, coverage in report.coverage.items():
        output.line(f"{agent}: {_describe_coverage(coverage)}")
    for agent in dict.fromkeys(report.unreadable):
        output.line(f"Some of {agent}'s records could not be read.", stream=sys.stderr)


def _usage_cells(usage: Usage) -> list[str]:
    return [
        usage.skill,
        f"{usage.calls:,}",
        _day(max(usage.times, default=None)),
        ", ".join(usage.calls_by_agent),
        ", ".join(map(tilde, usage.projects)),
    ]


def _describe_coverage(coverage: Coverage) -> str:
    parts = [f"{plural(coverage.sessions, 'conversation')}, {_day(coverage.first)} to {_day(coverage.last)}"]
    if not coverage.records_every_call:
        parts.append("not every use is recorded")
    if coverage.skipped_lines:
        parts.append(f"{plural(coverage.skipped_lines, 'line')} skipped")
    return "; ".join(parts)


def _day(moment: float | None) -> str:
    return time.strftime("%Y-%m-%d", time.localtime(moment)) if moment else "unavailable"


USAGE_COMMAND = Subcommand(
    description="Show which skills the agents called. A skill that was only mentioned does not count.",
    example="skilld slim usage --session 3f2a",
    configure=_configure_usage,
    run=_run_usage,
)
