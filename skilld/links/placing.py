"""Turns the placements into the links in projects, and the trigger shells, that a pass must make."""

import os
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from skilld.base.git.folders import linked_worktrees
from skilld.base.paths import (
    LOCK_FILE,
    PROJECT_SKILLS,
    RealPathCache,
    is_file,
    read_link,
    real_path,
    tilde,
    within,
)
from skilld.base.problems import Problem, Remedy, RemedyStep, warning
from skilld.base.requests import Command, UseSets
from skilld.base.text import join_words
from skilld.links import link_problems
from skilld.links.contribution import Contribution, join
from skilld.links.placement import Placement, Placements, Slimmed, Where
from skilld.links.routes import skills_folders_in
from skilld.links.survey import Inputs
from skilld.skills import SKILL_FILE, Source


class ProjectFolders(NamedTuple):
    """A project that has sets, or that slimming has placed a skill in."""

    path: str
    tops: frozenset[str]  # the real paths of the project and of its worktrees
    checkouts: Sequence[Mapping[str, str]]  # each agent's real folder: in the project, then in each worktree
    watched: Sequence[str]  # the entries that tell which worktrees it has

    @property
    def folders(self) -> set[str]:
        return {folder for checkout in self.checkouts for folder in checkout.values()}


def find_projects(inputs: Inputs) -> list[ProjectFolders]:
    slimmed = (path for decision in inputs.policy.placements.values() for path in decision.projects)
    projects = []
    for path in dict.fromkeys((*inputs.machine.project_sets, *slimmed)):
        worktrees = linked_worktrees(path)
        tops = dict.fromkeys(map(real_path, [path, *worktrees.tops]))
        checkouts = [_linkable_folders(top, inputs.agents) for top in tops]
        projects.append(ProjectFolders(path, frozenset(tops), checkouts, worktrees.read))
    return projects


def _linkable_folders(top: str, agents: Iterable[str]) -> dict[str, str]:
    """Return each agent's skills folder in a checkout, unless it leads out, such as to the global folder."""
    return {
        agent: folder for agent in agents for folder in skills_folders_in(top, [agent]) if within(folder, top)
    }


def contribute(
    inputs: Inputs,
    placements: Placements,
    sources: Iterable[Source],
    projects: Iterable[ProjectFolders],
    held: Iterable[Source],
    linked_folders: Collection[str],
) -> Contribution:
    """Return what the placements add to a pass. The shells of the `held` sources stay as they are.

    `linked_folders` have had links on this machine.
    """
    placed = {
        each: placements.of(each) for each in sources if each.path in placements.special and each.linkable
    }
    parts = [_shells(placed, held, inputs.places.generated)]
    for project in projects:
        members = {source: each for source, each in placed.items() if project.path in each.projects}
        if os.path.isdir(project.path):
            parts.append(_project_links(project, members))
        else:
            parts.append(_missing_project(inputs, project, members, linked_folders))
    return join(parts)


def _shells(placed: Mapping[Source, Placement], held: Iterable[Source], generated: str) -> Contribution:
    def folder_of(source: Source) -> str:
        return f"{generated}/shells/{source.link}"

    shells, files, real_paths = {}, {}, RealPathCache()
    for source, placement in placed.items():
        if placement.where is Where.SHELL and isinstance(placement.reason, Slimmed):
            from skilld.slim.shells import shell_description, shell_text  # only slimming needs its wording

            decision, folder = placement.reason.decision, folder_of(source)
            description = shell_description(source.description, decision.triggers, decision.lang)
            shell = shells[source.path] = source._replace(
                path=folder, real=real_paths.real(folder), parent_folders=(), description=description
            )
            files[shell.file] = shell_text(
                source.name, description, source.file, decision.since, decision.lang
            )
    return Contribution(shells=shells, files=files, held=frozenset(map(folder_of, held)))


def _project_links(project: ProjectFolders, members: Mapping[Source, Placement]) -> Contribution:
    """Return the links of a project and its worktrees. A checkout's own skill keeps its name.

    But where slimming has put a skill in a project without a lock file, a real folder there is a conflict.
    """
    has_lock_file = is_file(f"{project.path}/{PROJECT_SKILLS}/{LOCK_FILE}")
    insisting = {
        source
        for source, (_, reason, *_) in members.items()
        if isinstance(reason, Slimmed) and project.path in reason.decision.projects and not has_lock_file
    }
    folders, has_worktrees = project.folders, len(project.checkouts) > 1
    ready = {source for source in members if not (has_worktrees and _awaits_commit(source.link, folders))}
    links = {}
    for checkout in project.checkouts:
        certain = insisting if checkout is project.checkouts[0] else set()
        for folder in set(checkout.values()):
            agents = [agent for agent, each in checkout.items() if each == folder]
            wanted = [
                source
                for source, each in members.items()
                if any(map(each.allows, agents)) and set(agents).isdisjoint(each.owners)
            ]
            yielding = [source for source in wanted if source in ready and source not in certain]
            links[folder] = (*filter(certain.__contains__, wanted), *_with_free_names(folder, yielding))
    return Contribution(
        links=links,
        projects=project.tops,
        watched=frozenset(project.watched),
        listed=frozenset(real_path(each) for each in project.watched[:1] if os.path.isdir(each)),
        problems=tuple(_filter_leaks(project.checkouts[0], links, members)),
    )


def _filter_leaks(
    checkout: Mapping[str, str], links: Mapping[str, Sequence[Source]], members: Mapping[Source, Placement]
) -> Iterator[Problem]:
    """Yield a warning for each source that an excluded agent gets, as it shares the project's folder."""
    for source, placement in members.items():
        excluded = {agent: folder for agent, folder in checkout.items() if not placement.allows(agent)}
        if leaks := {agent: folder for agent, folder in excluded.items() if source in links[folder]}:
            yield link_problems.filter_leak(source, placement, leaks)


def _is_projects_own(path: str) -> bool:
    """Tell whether this is a real skill, or a relative link to one. skilld's private links are absolute."""
    return not (read_link(path) or "").startswith("/") and is_file(f"{path}/{SKILL_FILE}")


def _with_free_names(folder: str, sources: Sequence[Source]) -> list[Source]:
    """Return the sources whose names are free in a project's folder.

    Its own skill keeps a name until its removal is staged, as git would take a link there for a change.
    """
    free = [source for source in sources if not _is_projects_own(f"{folder}/{source.link}")]
    if absent := {source.link for source in free if not os.path.lexists(f"{folder}/{source.link}")}:
        from skilld.base.git.commands import tracked_entries  # it imports subprocess, which is slow

        absent &= tracked_entries(folder)
    return [source for source in free if source.link not in absent]


def _awaits_commit(name: str, folders: Collection[str]) -> bool:
    """Tell whether only some checkouts have an own skill of this name, and git does not track it yet.

    All worktrees share one exclude file, so hiding a link in one would hide that new skill in the other.
    """
    from skilld.base.git.commands import is_tracked  # it imports subprocess, which is slow

    own = [f"{folder}/{name}" for folder in folders if _is_projects_own(f"{folder}/{name}")]
    return len(own) < len(folders) and not all(map(is_tracked, own))


def _missing_project(
    inputs: Inputs,
    project: ProjectFolders,
    members: Mapping[Source, Placement],
    linked_folders: Collection[str],
) -> Contribution:
    """Leave a project alone that is gone. One in the policy that never had links is another machine's."""
    path, real = project.path, real_path(project.path)
    problems = []
    if sets := inputs.machine.project_sets.get(path):
        named = f"the set{'s' if len(sets) > 1 else ''} {join_words(sets)}"
        message = f"The project {tilde(path)} is gone, but it is to get {named}."
        link_again = Command("set use", sets, flags=("--project",))
        no_sets = UseSets(none=True, project=True, folder=tilde(path))
        forget = RemedyStep("To forget this place", no_sets, button="Forget this place")
        remedy = Remedy(f"If you have moved it, first run `{link_again}` there.", forget)
        problems.append(warning("project-missing", path, message, remedy))
    elif members and any(within(folder, real) for folder in linked_folders):
        message = (
            f"The project {tilde(path)} is gone, but skills such as {min(members).name} are placed in it."
        )
        remedy = Remedy("Choose another place for them", Command("slim review"))
        problems.append(warning("project-missing", path, message, remedy))
    slimmed = tuple(source for source, each in members.items() if isinstance(each.reason, Slimmed))
    return Contribution(
        links=dict.fromkeys(project.folders, slimmed),  # so that `status` shows the project
        absent=frozenset([real]),
        watched=frozenset([path]),
        problems=tuple(problems),
    )
