"""Works out which skills this machine's sets and `hosts` switch off, and which a project's sets link."""

import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from skilld.catalog import Source
from skilld.catalog.selectors import Selectable
from skilld.git.commands import is_tracked
from skilld.git.folders import linked_worktrees
from skilld.problems import Remedy, RemedyStep, warning
from skilld.reconcile.contribution import Contribution, join
from skilld.reconcile.layout import filter_of
from skilld.reconcile.survey import Inputs
from skilld.requests import Command, ForgetProject
from skilld.slim.placing import is_projects_own, linkable_folders, without_projects_own
from skilld.system.paths import real_path, tilde
from skilld.text import join_words


class ProjectCheckouts(NamedTuple):
    """A project that has sets, with its worktrees."""

    path: str
    sets: Sequence[str]
    checkouts: Sequence[str]  # the project itself first
    watched: Sequence[str]  # the entries that tell which worktrees it has


def projects_with_sets(inputs: Inputs) -> list[ProjectCheckouts]:
    projects = []
    for path, sets in inputs.machine.project_sets.items():
        worktrees = linked_worktrees(path)
        projects.append(ProjectCheckouts(path, sets, [path, *worktrees.tops], worktrees.read))
    return projects


def contribute(inputs: Inputs, selectable: Selectable, projects: Iterable[ProjectCheckouts]) -> Contribution:
    """Return which sources get no link in the home and why, and the links of each project's sets."""
    sets_by_skill = selectable.sets_by_skill()
    reasons = {}
    members: list[tuple[Source, Sequence[str]]] = []
    for source in selectable.catalog.effective:
        sets = sets_by_skill.get(source.name.casefold(), ())
        if reason := _off_by_hosts(source, inputs):
            reasons[source.path] = reason
        elif sets:
            members.append((source, sets))
            if not any(map(inputs.machine.uses_set, sets)):
                one = len(sets) == 1
                reasons[source.path] = (
                    f"its set{'' if one else 's'} {join_words(sets)} {'is' if one else 'are'} not in use"
                )
    switched_off = Contribution(replacements=dict.fromkeys(reasons), switched_off=reasons)
    return join([switched_off, *(_project_links(inputs, project, members) for project in projects)])


def _off_by_hosts(source: Source, inputs: Inputs) -> str | None:
    limits = inputs.config.skills_for_other_hosts
    hosts = limits.get(source.name.casefold(), limits.get(source.link.casefold()))
    if hosts is None:
        return None
    where = f"only on {join_words(hosts, 'or')}" if hosts else "on no machine"
    return f"the config has it {where}, and this is {inputs.config.host}"


def _project_links(
    inputs: Inputs, project: ProjectCheckouts, members: Iterable[tuple[Source, Sequence[str]]]
) -> Contribution:
    if not os.path.isdir(project.path):
        sets = f"the set{'s' if len(project.sets) > 1 else ''} {join_words(project.sets)}"
        link_again = Command("set use", tuple(project.sets), flags=("--project",))
        problem = warning(
            "project-missing",
            project.path,
            f"The project {tilde(project.path)} is gone, but it is to get {sets}.",
            Remedy(
                f"If you have moved it, first run `{link_again}` there.",
                RemedyStep(
                    "To forget this place", ForgetProject(tilde(project.path)), button="Forget this place"
                ),
            ),
        )
        real = real_path(project.path)
        return Contribution(absent=frozenset([real]), watched=frozenset([project.path]), problems=(problem,))
    sources = [
        source for source, sets in members if source.linkable and not set(sets).isdisjoint(project.sets)
    ]
    links: dict[str, list[Source]] = {}
    folders = {
        checkout: {agent: linkable_folders(checkout, [agent]) for agent in inputs.agents}
        for checkout in project.checkouts
    }
    if len(folders) > 1:
        every_folder = {
            folder for by_agent in folders.values() for each in by_agent.values() for folder in each
        }
        sources = [source for source in sources if not _awaits_commit(source.link, every_folder)]
    for folders_by_agent in folders.values():
        for source in sources:
            for folder in _folders_for(source, inputs, folders_by_agent):
                links.setdefault(folder, []).append(source)
    return Contribution(
        links={folder: without_projects_own(folder, each) for folder, each in links.items()},
        watched=frozenset(project.watched),
        listed=frozenset(real_path(each) for each in project.watched[:1] if os.path.isdir(each)),
    )


def _awaits_commit(name: str, folders: Collection[str]) -> bool:
    """Tell whether only some checkouts have an own skill of this name, and git does not track it yet.

    All worktrees share one exclude file, so hiding a link in one would hide that new skill in the other.
    """
    own = [f"{folder}/{name}" for folder in folders if is_projects_own(f"{folder}/{name}")]
    return len(own) < len(folders) and not all(map(is_tracked, own))


def _folders_for(source: Source, inputs: Inputs, folders_by_agent: Mapping[str, Sequence[str]]) -> set[str]:
    """Return the folders of one checkout that the source's filter allows."""
    only = filter_of(source, inputs.config.filters)
    allowed = (agent for agent in folders_by_agent if only is None or only.allows(agent))
    return {folder for agent in allowed for folder in folders_by_agent[agent]}
