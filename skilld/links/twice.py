"""Warns where an agent gets a skill from the library, and from one of its own plugins too."""

from collections.abc import Iterator

from skilld.agents import registry, title
from skilld.agents.model import SwitchList
from skilld.base.problems import Problem, Remedy, warning
from skilld.base.requests import Disable, exactly
from skilld.base.text import some_of
from skilld.links.placement import Placement, Where
from skilld.links.survey import Library
from skilld.skills import Source, State
from skilld.skills.plugins import InstalledPlugin

TWICE = "skill-twice"


def would_get_twice(plugin: InstalledPlugin, source: Source, placement: Placement) -> bool:
    """Tell whether an agent has a skill of this name from the plugin, and is to get this source too."""
    is_listed = placement.where in (Where.HOME, Where.SHELL) and placement.allows(plugin.agent)
    name = source.name.casefold()
    return plugin.is_on and is_listed and any(each.name.casefold() == name for each in plugin.sources)


def twice_warning(plugin: InstalledPlugin, names: list[str], verb: str = "gets") -> Problem:
    agent = plugin.agent
    origins = f"from the library, and from its plugin {plugin.name}"
    message = f"{title(agent)} {verb} {some_of(names, 8)} twice: {origins}."
    remedy = Remedy("Let it keep only the plugin's", Disable(exactly(*names), agents=(agent,)))
    return warning(TWICE, f"{agent}:{plugin.plugin.id}", message, remedy)


def gets_twice(library: Library) -> Iterator[Problem]:
    """Yield one warning for each plugin that has skills which its agent also gets from the library."""
    for plugin in library.plugins.installed:
        namesakes = [
            source
            for name in dict.fromkeys(each.name.casefold() for each in plugin.sources)
            for source, state, _ in library.sources.called(name)
            if not library.inputs.policy.dismisses(TWICE, name)
            if state is State.EFFECTIVE and would_get_twice(plugin, source, library.placements.of(source))
        ]
        if namesakes:
            switches = SwitchList(registry()[plugin.agent], library.inputs.agents[plugin.agent])
            deciding = {each: switches.deciding((each.name, each.link), each.real) for each in namesakes}
            if names := [
                each.name for each, switch in deciding.items() if not switch or switch.state != "off"
            ]:
                yield twice_warning(plugin, names)
