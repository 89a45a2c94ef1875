"""Works out which skills one agent should load, and by which route: the folder and path it finds each at."""

import os
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from skilld.agents import registry
from skilld.agents.context import Budget
from skilld.agents.model import Folders, SwitchList
from skilld.agents.quirks import Trait
from skilld.agents.settings import Switch
from skilld.checks.discovery.targets import ProbeTarget, folders_read, found_for
from skilld.checks.discovery.traits import Examined, examine
from skilld.links.routes import Folder, Role
from skilld.links.survey import Survey
from skilld.skills import Source
from skilld.skills.plugins import InstalledPlugin


class Expected(NamedTuple):
    """A skill that an agent should load, with its route."""

    agent: str
    source: Source
    folder: Folder
    path: str  # its link there, or its own folder
    fault: str | None  # why that link is not in place: `pending`, or a problem's code
    plugin: InstalledPlugin | None = None  # set if the agent has it from a plugin of its own, by no link

    @property
    def name(self) -> str:
        """The name by which the agent knows the skill."""
        name = os.path.basename(self.path) if registry()[self.agent].known_by_link else self.source.name
        return self.plugin.listed_as(name) if self.plugin else name

    @property
    def is_link(self) -> bool:
        return self.folder.real not in self.source.parent_folders

    @property
    def is_copy(self) -> bool:
        return self.is_link and self.folder.copies

    @property
    def is_edited_copy(self) -> bool:
        return self.fault == "copy-edited"

    @property
    def real(self) -> str:
        """The real folder that the agent should load. A copy that is not in place yet does not count."""
        if self.is_edited_copy or (self.is_copy and not self.fault):
            return f"{self.folder.real}/{os.path.basename(self.path)}"
        return self.source.real

    @property
    def route_traits(self) -> list[Trait]:
        """The traits of the route, as opposed to those of the SKILL.md."""
        if self.is_copy:
            return []
        if self.is_link:
            return [Trait.IN_LINKED_FOLDER] if os.path.islink(self.folder.path) else []
        # The first is the skill's root, which may be several levels up. The others hold it directly.
        _, *direct_parents = self.source.parent_folders
        return [] if self.folder.real in direct_parents else [Trait.IN_CATEGORY]

    def traits(self, examine: Callable[[str], Examined] = examine) -> dict[Trait, int]:
        """Read the SKILL.md, and return its traits and those of the route, each with its line."""
        loaded = self.real if self.is_copy and not self.fault else self.source.path
        return {**examine(loaded).traits, **dict.fromkeys(self.route_traits, 1)}


def expected_skills(survey: Survey, target: ProbeTarget) -> list[Expected]:
    """Return each skill that the agent should load. A route with no fault or trait is preferred."""
    agent, layout, plan = target.agent, survey.layout, survey.plan
    pending = {change.path for change in plan.changes}
    best: dict[str, Expected] = {}
    for folder in folders_read(survey, target):
        routes = [
            Expected(agent, source, folder, source.path, None) for source in layout.residents[folder.real]
        ]
        # OpenClaw follows a checkout's links only by the user's own settings, which a probe never gets.
        if not folder.checkout_folder and _gets_links_of(agent, folder):
            for name, source in layout.links[folder.real].items():
                is_pending = f"{folder.real}/{name}" in pending
                fault = "pending" if is_pending else plan.blocked[folder.real].get(name)
                routes.append(Expected(agent, source, folder, f"{folder.path}/{name}", fault))
        for route in routes:
            if not (route.source.linkable and survey.placements.of(route.source).allows(agent)):
                continue
            earlier = best.get(route.source.path)
            if earlier is None or earlier.fault or earlier.route_traits:
                best[route.source.path] = route
    return sorted(best.values(), key=lambda route: route.source.name)


def with_plugin_skills(survey: Survey, agent: str, expected: Sequence[Expected]) -> list[Expected]:
    """Add the skills that the agent has from its own plugins. Discovery's probe sees none of those."""
    taken = {each.name for each in expected if not each.fault}
    taken.update(each.name for each in found_for(survey, ProbeTarget(agent)))
    added: dict[str, Expected] = {}  # an agent loads a folder once, even if two plugins have it
    for plugin in survey.plugins.loaded_by(agent):
        for source in plugin.sources:
            folder = Folder(os.path.dirname(source.path), source.parent_folders[0], Role.READ)
            if (each := Expected(agent, source, folder, source.path, None, plugin)).name not in taken:
                added.setdefault(source.real, each)
                taken.add(each.name)
    return [*expected, *added.values()]


def _gets_links_of(agent: str, folder: Folder) -> bool:
    """Tell whether the folder is meant for the agent. A shared one with links that it ignores is not."""
    return folder.serves(agent) or folder.readers == {agent}


def longest_at_risk(budget: Budget, skills: Iterable[Expected]) -> list[Source]:
    """Return the library's skills whose descriptions can lose something to the budget, the longest first."""
    at_risk = (
        each.source
        for each in skills
        if not each.source.root.plugin and budget.is_at_risk(each.source.description)
    )
    return sorted(at_risk, key=lambda source: -len(source.description))


class AgentSwitches:
    """The entries in one agent's own settings that switch single skills on or off."""

    def __init__(self, survey: Survey, target: ProbeTarget) -> None:
        """If the agent is started for a target, only the settings beside that folder count."""
        project = Folders(os.path.dirname(target.target), target.target)
        folders = project if target.cwd else survey.inputs.agents[target.agent]
        self._switches = SwitchList(registry()[target.agent], folders)

    def switch_for(self, expected: Expected) -> Switch | None:
        """Return the switch that decides about the skill, if there is one."""
        if expected.plugin and expected.plugin.form.is_claudes:
            return None  # its switches do not reach into a plugin
        return self._switches.deciding([expected.name], expected.real)

    def switch_at(self, name: str, path: str) -> Switch | None:
        """Return the switch for a skill that has no route, such as a found one."""
        return self._switches.deciding([name], os.path.realpath(path))

    def off(self, expected: Expected) -> Switch | None:
        """Return the skill's switch if it is set to off, and otherwise None."""
        switch = self.switch_for(expected)
        return switch if switch and switch.state == "off" else None
