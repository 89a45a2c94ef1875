"""Lists the agents, projects and skills that are on this machine."""

import os
from collections.abc import Sequence

from skilld import agents
from skilld.agents.model import Folders
from skilld.checks.discovery.premises import expected_skills
from skilld.checks.discovery.targets import ProbeTarget
from skilld.reconcile.survey import Inputs, Survey
from skilld.slim import instances
from skilld.slim.conversations import Conversations
from skilld.slim.instances import Instance
from skilld.system.paths import home, within


def present_agents(inputs: Inputs) -> dict[str, Folders]:
    """Return the folders of each agent that is served or installed."""
    return agents.configured({*inputs.agents, *agents.installed(inputs.environment)}, inputs.environment)


def known_projects(inputs: Inputs, conversations: Conversations) -> list[str]:
    """Return the existing folders that had a conversation or have a placed skill, apart from the home."""
    paths = {session.project for session in conversations.sessions if session.project}
    for placement in inputs.policy.placements.values():
        paths.update(placement.projects)
    return sorted(
        path for path in paths if "\0" not in path and os.path.isdir(path) and not within(home(), path)
    )


def all_instances(survey: Survey, projects: Sequence[str]) -> list[Instance]:
    """Return every skill in the roots, the agents' folders and these projects, and every broken link."""
    present = present_agents(survey.inputs)
    listings = survey.listings.values()
    outside_projects = [
        *instances.in_roots(survey.catalog, _agents_by_source(survey)),
        *instances.in_agent_folders(survey.found, listings),
        *instances.of_agents(present),
    ]
    return [
        *outside_projects,
        *instances.in_projects(projects, present, counted=outside_projects),
        *instances.broken_links(listings),
    ]


def _agents_by_source(survey: Survey) -> dict[str, list[str]]:
    """Return the agents that get each source or its trigger shell, by the source's path."""
    source_of_shell = {shell.path: path for path, shell in survey.contribution.shells.items()}
    result: dict[str, list[str]] = {}
    for agent in survey.inputs.agents:
        for expected in expected_skills(survey, ProbeTarget(agent)):
            if not expected.fault:
                path = source_of_shell.get(expected.source.path, expected.source.path)
                result.setdefault(path, []).append(agent)
    return result
