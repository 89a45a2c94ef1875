"""Works out which folders serve which agents."""

import os
from collections.abc import Iterable, Mapping
from enum import IntEnum
from typing import NamedTuple

from skilld.agents import registry
from skilld.agents.model import Folders
from skilld.config import AgentFilter, ExtraTarget
from skilld.reconcile.contribution import CheckoutFolder
from skilld.system.paths import home, path_and_parents, within


class Role(IntEnum):
    """How much say skilld has in a folder, least first."""

    LEDGER_ONLY = 0  # a project's, or one that only the ledger knows: there only the ledger says what is ours
    READ = 1  # an agent reads it, but skilld would never link there
    PRIVATE = 2  # an agent's own folder, which gets filtered skills only
    TARGET = 3


class Folder(NamedTuple):
    path: str
    real: str
    role: Role
    readers: frozenset[str] = frozenset()
    reserved: frozenset[str] = frozenset()
    extras: tuple[ExtraTarget, ...] = ()  # the `[[targets]]` entries that name it
    in_project: bool = False
    claim: CheckoutFolder | None = None

    def admits(self, name: str) -> bool:
        return not self.extras or any(extra.admits(name) for extra in self.extras)


class Routes(NamedTuple):
    folders: Mapping[str, Folder]  # by real path, so that two spellings of a folder count once
    agents: Mapping[str, Folders]  # with real paths; those that read the fewest folders first

    def claimed(self, claims: Mapping[str, CheckoutFolder]) -> "Routes":
        """With the folders that get a checkout's skills."""
        folders = dict(self.folders)
        for real, claim in claims.items():
            folder = folders.get(real) or Folder(real, real, Role.LEDGER_ONLY)
            folders[real] = folder._replace(
                readers=folder.readers | {claim.agent}, in_project=True, claim=claim
            )
        return self._replace(folders=folders)

    def destinations(self, only: AgentFilter | None) -> list[Folder]:
        """The folders that get a skill with this filter."""
        if only is None:
            return [folder for folder in self.folders.values() if folder.role is Role.TARGET]
        chosen: list[str] = []
        for name, agent in self.agents.items():
            if only.allows(name) and not any(real in chosen for real in agent.reads):
                chosen.append(agent.private or min(agent.reads, key=lambda real: len(self.leaks(real, only))))
        return [
            folder
            for folder in self.folders.values()
            if folder.real in chosen
            or any(extra.agent and only.allows(extra.agent) for extra in folder.extras)
        ]

    def leaks(self, real: str, only: AgentFilter) -> list[str]:
        """The excluded agents that read this folder."""
        return sorted(reader for reader in self.folders[real].readers if not only.allows(reader))


def route(
    agents: Mapping[str, Folders], extras: Iterable[ExtraTarget], common: str, former: Iterable[str]
) -> Routes:
    """`common` is `~/.agents/skills`, and `former` are the folders in the ledger and in projects."""
    folders: dict[str, Folder] = {}
    reals: dict[str, str] = {}

    def note(path: str, role: Role, reader: str | None = None) -> str:
        real = reals[path] = reals.get(path) or os.path.realpath(path)
        folder = folders.get(real) or Folder(path, real, role)
        if role > folder.role:
            folder = folder._replace(path=path, role=role)
        folders[real] = folder._replace(readers=folder.readers | {reader}) if reader else folder
        return real

    def reserve(real: str, agent: str) -> None:
        folders[real] = folders[real]._replace(
            reserved=folders[real].reserved | {*registry()[agent].reserved}
        )

    resolved = {}
    for name, agent in sorted(agents.items(), key=lambda item: len(item[1].reads)):
        private = agent.private and note(agent.private, Role.PRIVATE, name)
        also = tuple(note(path, Role.READ if private else Role.PRIVATE, name) for path in agent.also)
        resolved[name] = agent._replace(private=private, also=also)
        if private:
            reserve(private, name)
    if any(common in agent.reads for agent in agents.values()):
        note(common, Role.TARGET)
    for name, agent in resolved.items():
        if not any(folders[real].role is Role.TARGET for real in agent.reads):
            note(agents[name].reads[0], Role.TARGET)
    for extra in extras:
        real = note(extra.path, Role.TARGET, extra.agent)
        folders[real] = folders[real]._replace(
            extras=(*folders[real].extras, extra), in_project=_in_git(real)
        )
        if extra.agent:
            reserve(real, extra.agent)
    for path in sorted(former):
        note(path, Role.LEDGER_ONLY)
    return Routes(folders, resolved)


def _in_git(real: str) -> bool:
    """Whether the folder is in a checkout, where its links may be somebody's tracked files."""
    top = os.path.realpath(home())
    return any(os.path.lexists(f"{step}/.git") for step in path_and_parents(real) if not within(top, step))
