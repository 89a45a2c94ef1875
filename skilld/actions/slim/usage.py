"""`slim usage`: reports which skills the agents' conversations called."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from skilld import agents
from skilld.actions.slim.shared.installed import all_instances, known_projects
from skilld.problems import SkilldError
from skilld.reconcile.survey import Survey
from skilld.slim.conversations import Conversations, ShowProgress, read_conversations
from skilld.slim.usage import Coverage, Usage, coverage_by_agent, sum_up
from skilld.text import join_words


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
