"""`skilld slim usage`."""

import argparse
import sys
import time

from skilld.actions.slim.audit import coverage_json
from skilld.actions.slim.usage import report_usage
from skilld.cli import output
from skilld.cli.common import (
    survey_now,
)
from skilld.clock import iso
from skilld.slim import Measurement, labelled
from skilld.system.paths import tilde
from skilld.text import plural

DESCRIPTION = "Show which skills the agents' conversations called. A mention is not a call."
EXAMPLE = "skilld slim usage --session 3f2a"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--session", metavar="ID", help="one conversation, by its id or the start of that")


def _day(moment: float | None) -> str:
    return time.strftime("%Y-%m-%d", time.localtime(moment)) if moment else "unavailable"


def run(arguments: argparse.Namespace) -> int:
    with output.meter("Reading the agents' records") as show:
        report = report_usage(survey_now(arguments), arguments.session, show)
    if arguments.json:
        skills = [
            {
                "name": each.skill,
                "calls": labelled(each.calls, Measurement.OBSERVED),
                "lastUsedAt": iso(each.times[-1]) if each.times else None,
                "agents": list(each.agents),
                "projects": each.projects,
            }
            for each in report.skills
        ]
        agents = {agent: coverage_json(each) for agent, each in report.coverage.items()}
        output.json({"session": report.session, "skills": skills, "agents": agents})
        return 0
    rows = [
        (
            s.skill,
            f"{s.calls:,}",
            _day(max(s.times, default=None)),
            ", ".join(s.agents),
            ", ".join(map(tilde, s.projects)),
        )
        for s in report.skills
    ]
    if rows:
        output.table(("SKILL", "CALLS OBSERVED", "LAST", "AGENTS", "PROJECTS"), rows)
    else:
        output.line(
            "No calls were observed." if report.coverage else "Unavailable: no agent has records here."
        )
    for agent, each in report.coverage.items():
        gaps = "" if each.complete else "; not every use is recorded"
        gaps += f"; {plural(each.damaged, 'line')} skipped" if each.damaged else ""
        output.line(
            f"{agent}: {plural(each.sessions, 'conversation')}, {_day(each.first)} to {_day(each.last)}{gaps}"
        )
    for agent in dict.fromkeys(report.unreadable):
        output.line(f"Some of {agent}'s records could not be read.", stream=sys.stderr)
    return 0
