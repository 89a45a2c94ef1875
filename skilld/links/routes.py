"""Works out which folders serve which agents."""

from collections.abc import Iterable, Mapping, Sequence
from enum import IntEnum
from functools import cache
from typing import NamedTuple

from skilld.agents import registry, title
from skilld.agents.model import Folders
from skilld.base.paths import checkout_apart_from_home, real_path
from skilld.base.text import join_words
from skilld.config import ExtraTarget, Mode
from skilld.links.contribution import CheckoutFolder
from skilld.links.placement import Placement


class Role(IntEnum):
    """What skilld may do in a folder. A higher role allows more."""

    LEDGER_ONLY = 0  # a project's folder, or a former target: only the ledger says which links are skilld's
    READ = 1  # an agent reads it, but skilld would never link there
    PRIVATE = 2  # an agent's own folder, which gets filtered skills only
    TARGET = 3  # it gets every skill


class Folder(NamedTuple):
    """A folder that a pass looks at, because an agent reads it or skilld has links in it."""

    path: str
    real: str
    role: Role
    readers: frozenset[str] = frozenset()  # the agents that load skills from it
    reserved: frozenset[str] = frozenset()  # the names in it that an agent keeps for itself
    extra_targets: tuple[ExtraTarget, ...] = ()  # the config's `[[targets]]` entries that name it
    in_project: bool = False
    checkout_folder: CheckoutFolder | None = None  # set if it gets a checkout's skills
    copies: bool = False  # it gets copies in the place of links
    copies_refused: bool = False  # it would get copies, but a root would take them for sources

    @property
    def mode(self) -> Mode:
        return Mode.COPY if self.copies else Mode.LINK

    def serves(self, agent: str) -> bool:
        """Tell whether this agent, if it reads the folder, loads what skilld puts there."""
        return self.copies or not registry()[agent].ignores_links

    @property
    def reader_titles(self) -> str:
        """The agents that read the folder, in words for a message."""
        return join_words(map(title, sorted(self.readers))) or "the agent that reads it"

    def holds(self, name: str, text: str) -> bool:
        """Tell whether this is skilld's link to a checkout that cannot be read just now."""
        checkout_folder = self.checkout_folder
        return checkout_folder is not None and checkout_folder.held and checkout_folder.recognises(name, text)

    def admits(self, name: str) -> bool:
        """Tell whether the folder's `[[targets]]` entries, if it has any, allow a link of this name."""
        return not self.extra_targets or any(target.admits(name) for target in self.extra_targets)


class Routes(NamedTuple):
    """Every folder that a pass looks at, and the folders that each agent reads."""

    folders: Mapping[str, Folder]  # by real path, so that two paths to one folder count once
    agents: Mapping[str, Folders]  # with real paths; those that read the fewest folders first

    def with_checkout_folders(self, checkout_folders: Mapping[str, CheckoutFolder]) -> "Routes":
        """Return these routes with the folders added that get a checkout's skills."""
        folders = dict(self.folders)
        for real, checkout_folder in checkout_folders.items():
            folder = folders.get(real) or Folder(real, real, Role.LEDGER_ONLY)
            folders[real] = folder._replace(
                readers=folder.readers | {checkout_folder.agent},
                in_project=True,
                checkout_folder=checkout_folder,
            )
        return self._replace(folders=folders)

    def destinations(self, placement: Placement) -> list[Folder]:
        """Return the folders in the home that serve the agents which this placement allows.

        Each is served once: from its own folder, or else from the one that the fewest excluded agents read.
        Unless the config has a filter, every target that no excluded agent reads is among them.
        None is read by an agent that has the skill from its own plugin.
        """
        targets = (real for real, folder in self.folders.items() if folder.role is Role.TARGET)
        chosen = [] if placement.filter else [real for real in targets if not self.leaks(real, placement)]
        for name, agent in self.agents.items():
            if not (placement.limits_agents and placement.allows(name)):
                continue
            chosen += agent.always
            if not any(real in chosen and self.folders[real].serves(name) for real in agent.reads):
                least_shared = min(agent.reads, key=lambda real: len(self.leaks(real, placement)))
                chosen.append(agent.private or least_shared)
        return [
            folder
            for folder in self.folders.values()
            if folder.readers.isdisjoint(placement.owners)
            if folder.real in chosen
            or any(target.agent and placement.allows(target.agent) for target in folder.extra_targets)
        ]

    def leaks(self, real: str, placement: Placement) -> list[str]:
        """Return the agents that the placement excludes, but that read this folder."""
        return sorted(reader for reader in self.folders[real].readers if not placement.allows(reader))


def skills_folders_in(project: str, agents: Iterable[str]) -> list[str]:
    """Return the real path of each folder in which these agents look for a project's skills."""
    relative_paths = dict.fromkeys(registry()[agent].project for agent in agents)
    return [real_path(f"{project}/{path}") for path in relative_paths if path]


def route(
    agents: Mapping[str, Folders],
    extra_targets: Sequence[ExtraTarget],
    common: str,
    other_folders: Iterable[str],
) -> Routes:
    """Give each folder its role, so that every agent reads at least one target.

    An agent that ignores links gets copies in its own folder, unless it reads another that has copies.
    `common` is `~/.agents/skills`. `other_folders` are those in the ledger and in projects.
    """
    table = _FolderTable()
    with_real_paths = {}
    for name, agent in sorted(agents.items(), key=lambda item: len(item[1].reads)):
        private = agent.private and table.add(agent.private, Role.PRIVATE, name)
        also = tuple(table.add(path, Role.READ if private else Role.PRIVATE, name) for path in agent.also)
        always = tuple(table.add(path, Role.TARGET) for path in agent.always)
        with_real_paths[name] = agent._replace(private=private, also=also, always=always)
        if private:
            table.reserve_names(private, name)
    if any(common in agent.reads for agent in agents.values()):
        table.add(common, Role.TARGET)
    copied = {table.real(target.path) for target in extra_targets if target.mode is Mode.COPY}
    for name, agent in with_real_paths.items():
        if registry()[name].ignores_links and copied.isdisjoint(agent.reads):
            table.need_copies(table.add(agents[name].reads[0], Role.TARGET))
    for name, agent in with_real_paths.items():
        if not any(table.folders[real].role is Role.TARGET for real in agent.reads):
            table.add(agents[name].reads[0], Role.TARGET)
    for target in extra_targets:
        table.add_extra_target(target)
    for path in sorted(other_folders):
        table.add(path, Role.LEDGER_ONLY)
    return Routes(table.folders, with_real_paths)


class _FolderTable:
    """Collects folders by their real paths, and merges what is said about each."""

    def __init__(self) -> None:
        self.folders: dict[str, Folder] = {}
        self.real = cache(real_path)

    def add(self, path: str, role: Role, reader: str | None = None) -> str:
        """Add the folder, or raise its role to this one, and return its real path."""
        real = self.real(path)
        folder = self.folders.get(real) or Folder(path, real, role)
        if role > folder.role:
            folder = folder._replace(path=path, role=role)
        self.folders[real] = folder._replace(readers=folder.readers | {reader}) if reader else folder
        return real

    def add_extra_target(self, target: ExtraTarget) -> None:
        real = self.add(target.path, Role.TARGET, target.agent)
        folder = self.folders[real]
        self.folders[real] = folder._replace(
            extra_targets=(*folder.extra_targets, target),
            in_project=checkout_apart_from_home(real) is not None,  # its links may be tracked files
        )
        if target.agent:
            self.reserve_names(real, target.agent)
        # What the config says outweighs what an agent needs. If it says both, the folder gets copies.
        if modes := {each.mode for each in self.folders[real].extra_targets if each.mode}:
            self.folders[real] = self.folders[real]._replace(copies=Mode.COPY in modes)
        elif target.agent and registry()[target.agent].ignores_links:
            self.need_copies(real)

    def need_copies(self, real: str) -> None:
        self.folders[real] = self.folders[real]._replace(copies=True)

    def reserve_names(self, real: str, agent: str) -> None:
        folder = self.folders[real]
        self.folders[real] = folder._replace(reserved=folder.reserved.union(registry()[agent].reserved))
