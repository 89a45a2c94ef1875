"""Works out to which agents, and in which folders, a skill may be suggested."""

from collections.abc import Iterator
from functools import cache

from skilld.agents import registry, title
from skilld.agents.model import SwitchList
from skilld.base.git.folders import linked_worktrees
from skilld.base.paths import real_path
from skilld.base.problems import Problem, Remedy, warning
from skilld.base.requests import Enable, SwitchSuggestions, exactly
from skilld.base.text import join_words, one_line, plural
from skilld.index.offers import KEPT_FROM_MODEL, Offer, Reach
from skilld.links.on_demand import FINDER, finder_of
from skilld.links.placement import Where
from skilld.links.survey import Library
from skilld.skills import Source, is_plain
from skilld.skills.manual import is_manual

UNREACHABLE = "unreachable"


class Reaches:
    """Adds the agents' own switches, and the authors' wishes, to the placements."""

    def __init__(self, library: Library) -> None:
        self._library = library
        self._destinations = cache(library.routes.destinations)
        agents = library.inputs.agents
        self._switches = {name: SwitchList(registry()[name], folders) for name, folders in agents.items()}
        projects = {path for each in library.placements.special.values() for path in each.projects}
        self.worktrees = {path: linked_worktrees(path) for path in projects}

    def of(self, source: Source, was_offered: bool = False) -> Reach | None:
        """Return where the source is offered, or None if that is nowhere.

        With `was_offered`, its files are known not to keep it from the model, and are not read again.
        """
        placement = self._library.placements.of(source)
        if placement.where is Where.NOWHERE or not source.linkable:
            return None
        if not was_offered and is_manual(source.path):
            return None
        at_home = self._library.contribution.shells.get(source.path, source)
        tops = (top for path in placement.projects for top in (path, *self.worktrees[path].tops))
        limited = (
            (name for name in registry() if not placement.allows(name)) if placement.limits_agents else ()
        )
        return Reach(
            inside=_offer(source) if placement.projects else None,
            projects=list(map(real_path, tops)),
            outside=None if placement.where is Where.PROJECTS else _offer(at_home),
            not_for=sorted({*limited, *self._left_out(source), *self.switched(source, *KEPT_FROM_MODEL)}),
        )

    def _left_out(self, source: Source) -> Iterator[str]:
        """Yield the agents from whose folders a target's `include` or `exclude` keeps the source."""
        routes = self._library.routes
        targets = self._destinations(self._library.placements.of(source))
        for name, agent in routes.agents.items():
            own = [folder for folder in targets if folder.real in agent.reads]
            if own and not any(folder.admits(source.link) for folder in own):
                yield name

    def switched(self, source: Source, *states: str) -> Iterator[str]:
        """Yield the agents whose own settings give the source one of these states."""
        for name, switches in self._switches.items():
            switch = switches.deciding((source.name, source.link), source.real)
            if switch and switch.state in states:
                yield name


def _offer(source: Source) -> Offer:
    word = source.link if is_plain(source.link) else ""
    return Offer(source.name, one_line(source.description), source.file, word)


def has_finder(library: Library, agent: str) -> bool:
    linked = (library.layout.links[real].get(FINDER) for real in library.routes.agents[agent].reads)
    return finder_of(library.inputs) in linked


def route_text(library: Library, agent: str) -> str:
    """Say how an on-demand skill reaches this agent. It is empty if there is no way."""
    routes = [f"the skill {FINDER}"] if has_finder(library, agent) else []
    if agent in library.inputs.machine.suggesting and (hook := registry()[agent].hook):
        routes.append("the prompt hook, if you have approved that" if hook.approval else "the prompt hook")
    return join_words(routes)


def unreachable(library: Library) -> Iterator[Problem]:
    """Yield a warning for each on-demand skill that cannot be suggested, and each agent that finds none."""
    if not (sources := library.placements.on_demand(library.sources.effective)):
        return
    reaches = Reaches(library)
    for source in sources:
        if is_manual(source.path) or any(reaches.switched(source, "user-invocable-only")):
            message = f"{source.name} is on demand, where you cannot call it, but only you may call it."
            yield warning(UNREACHABLE, source.path, message, Remedy("List it", Enable(exactly(source.name))))
    for agent in library.inputs.agents:
        if not route_text(library, agent):
            message = (
                f"{title(agent)} cannot find the {plural(len(sources), 'on-demand skill')}: "
                f"it has no prompt hook, and does not get skilld's skill {FINDER}."
            )
            remedy = Remedy(f"Keep the name {FINDER} free, and let the agent's target include it.")
            if registry()[agent].hook:
                remedy = Remedy("Give it the hook", SwitchSuggestions(agents=(agent,)))
            yield warning(UNREACHABLE, agent, message, remedy)
