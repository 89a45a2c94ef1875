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
from skilld.slim.conversations import Conversations, Coverage, SkillCall, read_conversations
from skilld.slim.documents import Json, Measurement, labelled
from skilld.slim.instances import all_instances, known_projects
from skilld.terminal import output
from skilld.terminal.arguments import Subcommand, survey_now


class _Usage(NamedTuple):
    name: str
    calls: int
    last: float | None
    agents: list[str]
    projects: list[str]

    def to_json(self) -> Json:
        return {
            "name": self.name,
            "calls": labelled(self.calls, Measurement.OBSERVED)._asdict(),
            "lastUsedAt": iso(self.last) if self.last else None,
            "agents": self.agents,
            "projects": self.projects,
        }


def _sum_up(name: str, calls: Sequence[SkillCall]) -> _Usage:
    return _Usage(
        name=name,
        calls=len(calls),
        last=max((call.at for call in calls if call.at), default=None),
        agents=list(dict.fromkeys(call.agent for call in calls)),
        projects=sorted({call.project for call in calls if call.project}),
    )


def _find_session_id(conversations: Conversations, prefix: str) -> str:
    """Return the id that equals the prefix, or the only one that starts with it. Otherwise raise."""
    ids = sorted({each.id for each in conversations.sessions if each.id.startswith(prefix)})
    if prefix in ids or len(ids) == 1:
        return ids[0]
    message = f"No agent has a conversation with the id {prefix}."
    if ids:
        examples = join_words(ids[:3])
        message = f"{len(ids)} conversations have an id that starts with {prefix}, such as {examples}."
    raise SkilldError("unknown-session", prefix, message, "Give the id that the agent shows for it.")


def _configure_usage(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--session", metavar="ID", help="only this conversation; the start of its id is enough"
    )


def _run_usage(arguments: argparse.Namespace) -> int:
    survey = survey_now(arguments)
    inputs = survey.inputs
    # The records of every known agent count, whether skilld serves it or not.
    conversations = read_conversations(inputs, agents.configured(agents.registry(), inputs.environment))
    session_id = None
    if arguments.session is not None:
        session_id = _find_session_id(conversations, arguments.session)
        sessions = tuple(each for each in conversations.sessions if each.id == session_id)
        conversations = conversations._replace(sessions=sessions)
    instances = all_instances(survey, known_projects(inputs, conversations))
    calls_by_skill = conversations.calls_by_skill({name for each in instances for name in each.call_names})
    skills = [_sum_up(name, calls) for name, calls in calls_by_skill.items()]
    skills.sort(key=lambda usage: (-usage.calls, usage.name))
    coverage = conversations.coverage()
    if arguments.json:
        by_agent = {agent: each.to_json() for agent, each in coverage.items()}
        output.json({"session": session_id, "skills": list(map(_Usage.to_json, skills)), "agents": by_agent})
        return 0
    _print_usage(skills, coverage)
    for agent in dict.fromkeys(conversations.unreadable):
        output.line(f"Some of {agent}'s records could not be read.", stream=sys.stderr)
    return 0


def _print_usage(skills: Sequence[_Usage], coverage: Mapping[str, Coverage]) -> None:
    if skills:
        rows = [
            [name, f"{calls:,}", day(last), ", ".join(its_agents), ", ".join(map(tilde, projects))]
            for name, calls, last, its_agents, projects in skills
        ]
        output.table(("SKILL", "CALLS OBSERVED", "LAST", "AGENTS", "PROJECTS"), rows)
    elif coverage:
        output.line("No calls were observed.")
    else:
        output.line("Usage is unavailable, because no agent has conversation records here.")
    for agent, each in coverage.items():
        output.line(
            f"{agent}: {plural(each.sessions or 0, 'conversation')}, {day(each.first)} to {day(each.last)}",
            "" if each.records_every_call else "; not every use is recorded",
            f"; {plural(each.skipped_lines, 'line')} skipped" if each.skipped_lines else "",
        )


def day(moment: float | None) -> str:
    return time.strftime("%Y-%m-%d", time.localtime(moment)) if moment else "unavailable"


USAGE_COMMAND = Subcommand(
    description="Show which skills the agents called. A skill that was only mentioned does not count.",
    example="skilld slim usage --session 3f2a",
    configure=_configure_usage,
    run=_run_usage,
)
