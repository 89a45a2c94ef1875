"""What the layout means for one agent: the skills that it should load, and by which route."""

import os
from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase
from typing import NamedTuple

from skilld.agents import registry
from skilld.agents.model import Folders
from skilld.agents.quirks import Trait
from skilld.agents.settings import Switch
from skilld.catalog import Source
from skilld.checks.lint.traits import examine
from skilld.config import AgentFilter
from skilld.reconcile.layout import Layout, filter_of
from skilld.reconcile.plan import Plan
from skilld.reconcile.routes import Folder


class Expected(NamedTuple):
    source: Source
    folder: Folder
    path: str  # its link there, or its own folder
    fault: str | None  # why that link is not in place: `pending`, or a problem's code

    @property
    def is_link(self) -> bool:
        return self.folder.real not in self.source.parent_folders

    @property
    def route_traits(self) -> list[Trait]:
        """What some agent minds about the way to the skill."""
        if self.is_link:
            return [Trait.IN_LINKED_FOLDER] if os.path.islink(self.folder.path) else []
        return [] if self.folder.real in self.source.parent_folders[1:] else [Trait.IN_CATEGORY]

    def traits(self) -> dict[Trait, int]:
        return {**examine(self.source.path).traits, **dict.fromkeys(self.route_traits, 1)}


def expectations(
    agent: str, folders: Iterable[Folder], layout: Layout, plan: Plan, filters: Mapping[str, AgentFilter]
) -> list[Expected]:
    """One for each skill that these folders should give the agent, by a sound route if there is one."""
    pending = {change.path for change in plan.changes}
    best: dict[str, Expected] = {}
    for folder in folders:
        routes = [Expected(source, folder, source.path, None) for source in layout.residents[folder.real]]
        # OpenClaw follows a checkout's links only by the user's own settings, which a probe never gets.
        for name, source in () if folder.claim else layout.links[folder.real].items():
            fault = "pending" if f"{folder.real}/{name}" in pending else plan.blocked[folder.real].get(name)
            routes.append(Expected(source, folder, f"{folder.path}/{name}", fault))
        for route in routes:
            only, known = filter_of(route.source, filters), best.get(route.source.path)
            if (only is None or only.allows(agent)) and (known is None or known.fault or known.route_traits):
                best[route.source.path] = route
    return sorted(best.values(), key=lambda route: route.source.name)


def name_for(agent: str, expected: Expected) -> str:
    return os.path.basename(expected.path) if registry()[agent].known_by_link else expected.source.name


class AgentSwitches:
    """One agent's own switches."""

    def __init__(self, agent: str, folders: Folders) -> None:
        self._agent = agent
        self._switches = list(registry()[agent].switches(folders))
        self._reals = {
            switch: os.path.realpath(os.path.expanduser(switch.skill.removesuffix("/SKILL.md")))
            for switch in self._switches
            if switch.skill.startswith(("/", "~/")) and "\0" not in switch.skill
        }

    def on(self, expected: Expected) -> Switch | None:
        """The last one that names the skill, as a later pattern overrides an earlier."""
        name = name_for(self._agent, expected)
        for switch in reversed(self._switches):
            matches = fnmatchcase(name, switch.skill) if "*" in switch.skill else name == switch.skill
            if matches or self._reals.get(switch) == expected.source.real:
                return switch
        return None

    def off(self, expected: Expected) -> Switch | None:
        switch = self.on(expected)
        return switch if switch and switch.state == "off" else None
