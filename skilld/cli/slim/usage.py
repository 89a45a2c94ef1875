"""`skilld slim usage`: prints the calls of each skill, and what each agent's records cover."""

import argparse
import sys
import time

from skilld.actions.slim.usage import UsageReport, report_usage
from skilld.cli import output
from skilld.cli.common import survey_now
from skilld.clock import iso
from skilld.slim.measurements import Measurement, labelled
from skilld.slim.usage import Coverage, Usage, coverage_json
from skilld.system.paths import tilde
from skilld.text import plural

DESCRIPTION = "Show which skills the agents called. A skill that was only mentioned does not count."
EXAMPLE = "skilld slim usage --session 3f2a"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--session", metavar="ID", help="only this conversation; the start of its id is enough"
    )


def run(arguments: argparse.Namespace) -> int:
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
