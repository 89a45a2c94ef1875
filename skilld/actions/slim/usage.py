"""Which skills the agents' conversations used."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from skilld import agents
from skilld.actions.slim.audit import all_instances, visited_projects
from skilld.problems import SkilldError
from skilld.reconcile.survey import Survey
from skilld.slim.conversations import read_history
from skilld.slim.inventory import names_of
from skilld.slim.usage import Coverage, Usage, by_skill, coverage, summed
from skilld.text import join_words


class UsageReport(NamedTuple):
    session: str | None
    coverage: Mapping[str, Coverage]
    skills: Sequence[Usage]  # most used first
    unreadable: Sequence[str]
    bytes_read: int


def report_usage(survey: Survey, session: str | None, show: Callable[[int, int | None], None]) -> UsageReport:
    """`session` may be the start of an id. Every known agent's records count, whether it is served or not."""
    inputs = survey.inputs
    everyone = agents.configured(agents.registry(), inputs.environment)
    history = read_history(everyone, inputs.environment, inputs.places.state, True, show)
    if session is not None:
        ids = sorted({each.id for each in history.sessions if each.id.startswith(session)})
        if session not in ids and len(ids) != 1:
            message = (
                f"{session} starts {len(ids)} conversations, such as {join_words(ids[:3])}."
                if ids
                else f"No agent has a conversation {session}."
            )
            raise SkilldError("unknown-session", session, message, "Give the id that the agent shows for it.")
        session = session if session in ids else ids[0]
        history = history._replace(sessions=tuple(each for each in history.sessions if each.id == session))
    installed = all_instances(survey, visited_projects(inputs, history))
    groups = by_skill(history.sightings({name for each in installed for name in names_of(each)}))
    skills = sorted((summed(*group) for group in groups.items()), key=lambda each: (-each.calls, each.skill))
    return UsageReport(session, coverage(history), skills, history.unreadable, history.bytes_read)
