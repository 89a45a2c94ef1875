"""Turns the policy's placements into the project links and trigger shells that a pass must make."""

import os
from collections.abc import Collection, Iterable, Mapping, Sequence

from skilld.agents import registry
from skilld.catalog import SKILL_FILE, Source
from skilld.config import AgentFilter
from skilld.config.policy import Place, Policy, SlimPlace
from skilld.problems import Problem, warning
from skilld.reconcile.contribution import Contribution
from skilld.reconcile.layout import filter_of
from skilld.slim.shells import shell_description, shell_text
from skilld.system.paths import LOCK_FILE, PROJECT_SKILLS, RealPathCache, read_link, real_path, tilde, within


def skills_folders_in(project: str, agents: Iterable[str]) -> list[str]:
    """Return the real path of each folder in which these agents look for a project's skills."""
    relative_paths = dict.fromkeys(registry()[agent].project for agent in agents)
    return [real_path(f"{project}/{path}") for path in relative_paths if path]


def linkable_folders(project: str, agents: Iterable[str]) -> list[str]:
    """Return the project's skills folders, but none that leads out of it, such as to the global folder."""
    real = real_path(project)
    return [folder for folder in skills_folders_in(project, agents) if within(folder, real)]


def is_projects_own(path: str) -> bool:
    """Tell whether this is a real skill, or a relative link to one. skilld's private links are absolute."""
    return not (read_link(path) or "").startswith("/") and os.path.isfile(f"{path}/{SKILL_FILE}")


def without_projects_own(folder: str, sources: Sequence[Source]) -> tuple[Source, ...]:
    """Return the sources whose names are free in a project's folder. The project's own skill wins.

    It keeps its name until its removal is staged, as git would take a link there for a change to commit.
    """
    free = [source for source in sources if not is_projects_own(f"{folder}/{source.link}")]
    if absent := {source.link for source in free if not os.path.lexists(f"{folder}/{source.link}")}:
        from skilld.git.commands import tracked_entries  # it imports subprocess, which is slow

        absent &= tracked_entries(folder)
    return tuple(source for source in free if source.link not in absent)


def contribute(
    policy: Policy,
    sources: Iterable[Source],
    agents: Collection[str],
    filters: Mapping[str, AgentFilter],
    generated: str,
    held: Iterable[Source],
    linked_folders: Collection[str],
) -> Contribution:
    """Return what the placements add to a pass, and which global links they replace or remove.

    `generated` is the folder for generated files. The shells of the `held` sources stay as they are.
    `linked_folders` have had links on this machine. A missing project without any is another machine's.
    """
    replacements: dict[str, Source | None] = {}
    links: dict[str, tuple[Source, ...]] = {}
    files = {}
    problems = []
    missing_projects = set()
    real_paths = RealPathCache()
    for source in sources:
        placement = policy.placements.get(source.name.casefold())
        if placement is None or placement.place is Place.GLOBAL or not source.linkable:
            continue
        replacements[source.path] = None
        if placement.place is Place.TRIGGER:
            shell, text = _make_shell(source, placement, generated, real_paths)
            replacements[source.path] = shell
            files[f"{shell.path}/{SKILL_FILE}"] = text
        agent_filter = filter_of(source, filters)
        allowed_agents = [agent for agent in agents if agent_filter is None or agent_filter.allows(agent)]
        for project in placement.projects:
            # A project that carries skills of its own keeps them. In any other, a real folder is a conflict.
            has_lock_file = os.path.exists(f"{project}/{PROJECT_SKILLS}/{LOCK_FILE}")
            for folder in linkable_folders(project, allowed_agents):
                if not has_lock_file or without_projects_own(folder, [source]):
                    links[folder] = (*links.get(folder, ()), source)
            if not os.path.isdir(project):
                missing_projects.add(real := real_path(project))
                if any(within(folder, real) for folder in linked_folders):
                    problems.append(_project_missing(project, source))
    return Contribution(
        replacements=replacements,
        links=links,
        files=files,
        held=frozenset(_shell_folder(source, generated) for source in held),
        absent=frozenset(missing_projects),
        problems=tuple(problems),
    )


def _shell_folder(source: Source, generated: str) -> str:
    return f"{generated}/shells/{source.link}"


def _make_shell(
    source: Source, placement: SlimPlace, generated: str, real_paths: RealPathCache
) -> tuple[Source, str]:
    """Return the trigger shell as a source to link, and the text of its SKILL.md."""
    folder = _shell_folder(source, generated)
    description = shell_description(source.description, placement.triggers, placement.lang)
    shell = source._replace(
        path=folder, real=real_paths.real(folder), parent_folders=(), description=description
    )
    return shell, shell_text(source.name, description, source.file, placement.since, placement.lang)


def _project_missing(project: str, source: Source) -> Problem:
    message = f"The project {tilde(project)} is gone, but skills such as {source.name} are placed in it."
    return warning("project-missing", project, message, "Choose another place for them:  skilld slim review")
