"""Finds every installed copy of every skill. A cached or cloned copy does not count as installed."""

import hashlib
import json
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

from skilld.agents import registry
from skilld.agents.model import Folders
from skilld.agents.settings import names_in
from skilld.base.hanging import RemoteMounts
from skilld.base.paths import real_path, tilde
from skilld.links.observe import Listing
from skilld.links.routes import Role
from skilld.skills import SKILL_FILE, Found, State
from skilld.skills.readings import Reader
from skilld.skills.sources import Sources
from skilld.slim.formats import Management

# Where an instance is. `link` stands for a broken link.
InstanceScope = Literal["root", "found", "plugin", "agent", "project", "link"]


class Instance(NamedTuple):
    """One installed copy of a skill, or one broken link."""

    name: str
    path: str
    description: str
    hash: str | None  # of its SKILL.md; None for a broken link
    size: int  # of its SKILL.md, in bytes
    scope: InstanceScope
    management: Management
    reason: str  # why it has that kind of management
    agents: tuple[str, ...]  # those that load it
    owner: str = ""  # the plugin, agent or project that it belongs to
    health: str = "ok"

    @property
    def id(self) -> str:
        return hashlib.sha256(os.fsencode(f"{self.scope} {tilde(self.path)}")).hexdigest()[:16]

    @property
    def call_names(self) -> set[str]:
        """The names by which an agent may call it. A plugin's skill is called as PLUGIN:NAME."""
        names = {self.name, os.path.basename(self.path)}
        if self.scope != "plugin":
            return names
        _agent, _, plugin_id = self.owner.partition(":")
        plugin, _, _marketplace = plugin_id.partition("@")
        return {f"{plugin}:{name}" for name in names}


def revision(instances: Iterable[Instance]) -> str:
    """Return a hash that changes when an instance is added, changed or removed."""
    ordered = sorted(instances, key=lambda each: each.id)
    rows = [{"contentHash": each.hash, "skillId": each.id} for each in ordered]
    return hashlib.sha256(json.dumps(rows, separators=(",", ":")).encode()).hexdigest()


def _read(
    path: str,
    *,
    scope: InstanceScope,
    management: Management,
    reason: str,
    agents: Iterable[str],
    owner: str = "",
) -> Iterator[Instance]:
    """Yield the skill in this folder, or nothing if the folder has no readable SKILL.md."""
    try:
        reading = Reader({}, 0).read(path, os.stat(f"{path}/{SKILL_FILE}"))
    except OSError:
        return
    if reading:
        yield Instance(
            name=reading.name,
            path=path,
            description=reading.description,
            hash=reading.digest,
            size=reading.size,
            scope=scope,
            management=management,
            reason=reason,
            agents=tuple(agents),
            owner=owner,
        )


def in_roots(sources: Sources, agents_by_path: Mapping[str, Sequence[str]]) -> Iterator[Instance]:
    """Yield every source in the roots. The user can place only an effective one."""
    for source, state, _ in sources.entries:
        can_be_placed = state is State.EFFECTIVE and source.linkable
        yield from _read(
            source.path,
            scope="root",
            management="reviewable" if can_be_placed else "review-only",
            reason=f"{state} in root {source.root.name}",
            agents=agents_by_path.get(source.path, ()),
        )


def in_agent_folders(found: Sequence[Found], listings: Iterable[Listing]) -> Iterator[Instance]:
    """Yield the found skills. A folder and all links to it count as one instance."""
    readers = {listing.folder.path: listing.folder.readers for listing in listings}
    paths_by_real: dict[str, list[str]] = {}
    # Links are sorted last, so that the real folder gives the instance its path.
    for path in sorted((each.path for each in found), key=os.path.islink):
        paths_by_real.setdefault(real_path(path), []).append(path)
    for paths in paths_by_real.values():
        yield from _read(
            paths[0],
            scope="found",
            management="reviewable",
            reason="in no root, so it is adopted first",
            agents=sorted({agent for path in paths for agent in readers[os.path.dirname(path)]}),
        )


def broken_links(listings: Iterable[Listing]) -> Iterator[Instance]:
    """Yield the dangling links in the folders that the agents read, apart from those of projects."""
    mounts = RemoteMounts()
    for listing in listings:
        if listing.folder.role is Role.LEDGER_ONLY:
            continue
        for name in listing.links:
            path = f"{listing.folder.path}/{name}"
            if mounts.hung_on_way_to(path) or os.path.exists(path):
                continue
            destination = listing.destination(name)
            yield Instance(
                name=name,
                path=path,
                description="",
                hash=None,
                size=0,
                scope="link",
                management="review-only",
                reason=f"it leads to {tilde(destination)}",
                agents=(),
                health="cross-machine-path" if _is_on_another_machine(destination) else "broken-symlink",
            )


def _is_on_another_machine(path: str) -> bool:
    """Tell whether even the path's first two folders, such as /Users/NAME, are missing here."""
    return not os.path.isdir("/".join(path.split("/")[:3]))


def of_agents(agents: Mapping[str, Folders]) -> Iterator[Instance]:
    """Yield the skills that come with the agents and with their installed plugins."""
    for agent, folders in agents.items():
        yield from _built_in(agent, folders)
        yield from _in_plugins(agent, folders)


def _built_in(agent: str, folders: Folders) -> Iterator[Instance]:
    if not folders.private:
        return
    for reserved in (".system", *registry()[agent].reserved):
        for name in names_in(f"{folders.private}/{reserved}"):
            yield from _read(
                f"{folders.private}/{reserved}/{name}",
                scope="agent",
                management="managed",
                reason=f"{agent} manages it",
                agents=[agent],
                owner=agent,
            )


def _in_plugins(agent: str, folders: Folders) -> Iterator[Instance]:
    for plugin in registry()[agent].plugins(folders):
        if not (plugin.installed and plugin.path):
            continue
        for name in names_in(f"{plugin.path}/skills"):
            yield from _read(
                f"{plugin.path}/skills/{name}",
                scope="plugin",
                management="managed",
                reason="its plugin manages it",
                agents=[] if plugin.enabled is False else [agent],
                owner=f"{agent}:{plugin.id}",
            )


def in_projects(
    projects: Iterable[str], agents: Iterable[str], counted: Iterable[Instance]
) -> Iterator[Instance]:
    """Yield the projects' own skills. Links are left out, and so are folders that are `counted` already."""
    seen = {real_path(each.path) for each in counted}
    readers: dict[str, list[str]] = {}  # the agents that read each skills folder of a project
    for agent in agents:
        if folder := registry()[agent].project:
            readers.setdefault(folder, []).append(agent)
    for project in projects:
        for folder, its_readers in readers.items():
            for name in names_in(f"{project}/{folder}"):
                path = f"{project}/{folder}/{name}"
                real = real_path(path)
                if real in seen or os.path.islink(path):
                    continue
                seen.add(real)
                yield from _read(
                    path,
                    scope="project",
                    management="review-only",
                    reason="it belongs to the project",
                    agents=its_readers,
                    owner=project,
                )
