"""Tells which copy of a skill Claude Code, Codex and Gemini CLI get in a project."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence

from skilld.agents import registry
from skilld.agents.quirks import Trait
from skilld.base.paths import PROJECT_SKILLS, real_path, within
from skilld.base.problems import Remedy
from skilld.base.requests import Disable, exactly
from skilld.base.text import some_of
from skilld.checks.discovery.traits import examine
from skilld.links.survey import Library
from skilld.operations.project import OWN_FOLDERS, Project
from skilld.skills import SKILL_FILE, Source

# What an agent does if the home has a skill of the same name. Gemini CLI takes the project's.
_WITH_ONE_AT_HOME = {"claude": "gets your own {} instead", "codex": "gets your own {} as well"}

Routes = Mapping[str, str]  # by agent: the name of the entry through which it finds a skill


def routes_to(project: Project, sources: Sequence[Source]) -> dict[Source, Routes]:
    """Return the agents that find each of the project's skills, as they do in every clone."""
    routes: dict[Source, dict[str, str]] = {source: {} for source in sources}
    for agent in OWN_FOLDERS:
        names: set[str] = set()
        for source, entry in _found_by(agent, project, sources):
            if agent != "gemini" or source.name not in names:  # only that one drops a second of one name
                routes[source].setdefault(agent, entry)
            names.add(source.name)
    return dict(routes)


def _found_by(agent: str, project: Project, sources: Sequence[Source]) -> Iterator[tuple[Source, str]]:
    known = registry()[agent]
    common = [project.skills] if known.project == PROJECT_SKILLS else []
    for folder in (*common, real_path(f"{project.top}/{OWN_FOLDERS[agent]}")):
        names = sorted(os.listdir(folder)) if os.path.isdir(folder) else ()
        entries = {real_path(f"{folder}/{name}"): name for name in names}
        for source in sources:
            is_below = Trait.IN_CATEGORY not in known.quirks.refuses and within(source.path, folder)
            if source.real in entries or is_below:
                yield source, entries.get(source.real, source.link)


def agents_getting(project: Project, home: Library, sources: Sequence[Source]) -> dict[Source, list[str]]:
    """Return the agents that load each of the project's skills on this machine."""

    def gets(agent: str, entry: str, source: Source) -> bool:
        is_refused = not examine(source.path).traits.keys().isdisjoint(registry()[agent].quirks.refuses)
        return not (is_refused or (agent == "claude" and _is_at_home(home, agent, entry, source.real)))

    return {
        source: [agent for agent, entry in routes.items() if gets(agent, entry, source)]
        for source, routes in routes_to(project, sources).items()
    }


def _is_at_home(home: Library, agent: str, name: str, real: str) -> bool:
    """Tell whether the agent's folders in the home have another skill of this name."""
    paths = (f"{folder}/{name}" for folder in registry()[agent].folders(home.inputs.environment).reads)
    return any(os.path.isfile(f"{path}/{SKILL_FILE}") and real_path(path) != real for path in paths)


def namesakes_at_home(home: Library, places: Iterable[str]) -> list[str]:
    """Return a sentence if an agent gets the user's own skills instead of these, or as well."""
    reals = {os.path.basename(place): real_path(place) for place in places}
    clauses, names = [], set[str]()
    for agent, words in _WITH_ONE_AT_HOME.items():
        if own := [name for name, real in sorted(reals.items()) if _is_at_home(home, agent, name, real)]:
            clauses.append(f"{registry()[agent].title} {words.format(some_of(own, 8))}")
            names.update(own)
    if not clauses:
        return []
    known = sorted(filter(home.sources.called, names))
    advice = Remedy("To switch yours off", Disable(exactly(*known))) if known else ""
    return [str(Remedy(f"On this machine, {', and '.join(clauses)}.", advice))]
