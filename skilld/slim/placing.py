"""What the placements in the policy add to a pass."""

import os
from collections.abc import Collection, Iterable, Mapping

from skilld.agents import registry
from skilld.catalog import SKILL_FILE, Source
from skilld.config import AgentFilter
from skilld.config.policy import Place, Policy
from skilld.problems import warning
from skilld.reconcile.contribution import Contribution
from skilld.reconcile.layout import filter_of
from skilld.slim.shells import shell_description, shell_text
from skilld.system.paths import tilde, within


def folders_in(project: str, agents: Iterable[str]) -> list[str]:
    below = dict.fromkeys(filter(None, (registry()[agent].project for agent in agents)))
    return [os.path.realpath(f"{project}/{each}") for each in below]


def _own_folders(project: str, agents: Iterable[str]) -> list[str]:
    """Not one that is a symlink out of the project, such as to the global folder."""
    return [folder for folder in folders_in(project, agents) if within(folder, os.path.realpath(project))]


def project_folders(policy: Policy, agents: Collection[str]) -> set[str]:
    projects = {project for placement in policy.placements.values() for project in placement.projects}
    return {folder for project in projects for folder in _own_folders(project, agents)}


def contribute(
    policy: Policy,
    sources: Iterable[Source],
    agents: Collection[str],
    filters: Mapping[str, AgentFilter],
    generated: str,
    held: Iterable[Source],
) -> Contribution:
    """`held` are the sources that cannot be read just now, whose shells stay too."""
    instead: dict[str, Source | None] = {}
    links: dict[str, tuple[Source, ...]] = {}
    files, problems, absent = {}, [], set()
    for source in sources:
        placement = policy.placements.get(source.name.casefold())
        if placement is None or placement.place is Place.GLOBAL or not source.linkable:
            continue
        instead[source.path] = None
        if placement.place is Place.TRIGGER:
            folder = f"{generated}/shells/{source.link}"
            description = shell_description(source.description, placement.triggers, placement.lang)
            files[f"{folder}/{SKILL_FILE}"] = shell_text(
                source.name, description, source.file, placement.since, placement.lang
            )
            instead[source.path] = source._replace(
                path=folder, real=os.path.realpath(folder), parent_folders=(), description=description
            )
        only = filter_of(source, filters)
        for project in placement.projects:
            for folder in _own_folders(
                project, (agent for agent in agents if only is None or only.allows(agent))
            ):
                links[folder] = (*links.get(folder, ()), source)
            if not os.path.isdir(project):
                absent.add(os.path.realpath(project))
                message = f"{tilde(project)} is gone, and has skills placed in it, such as {source.name}."
                problems.append(
                    warning("project-missing", project, message, "Place them anew:  skilld slim review")
                )
    return Contribution(
        instead,
        links,
        files=files,
        held=frozenset(f"{generated}/shells/{source.link}" for source in held),
        absent=frozenset(absent),
        problems=tuple(problems),
    )
