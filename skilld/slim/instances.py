"""Finds every installed skill. A cache or a clone is not an install."""

import hashlib
import json
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from skilld.agents import registry
from skilld.agents.model import Folders
from skilld.agents.settings import names_in
from skilld.catalog import SKILL_FILE, Found, State
from skilld.catalog.readings import Reader
from skilld.catalog.resolve import Catalog
from skilld.reconcile.observe import Listing
from skilld.reconcile.routes import Role
from skilld.system.hanging import Mounts
from skilld.system.paths import tilde


class Instance(NamedTuple):
    name: str
    path: str
    description: str
    hash: str | None
    size: int
    scope: str  # root, found, plugin, agent, project or link
    policy: str  # reviewable, managed or review-only
    reason: str
    hosts: tuple[str, ...]
    owner: str = ""  # the plugin, agent or project that it belongs to
    health: str = "ok"

    @property
    def id(self) -> str:
        return hashlib.sha256(os.fsencode(f"{self.scope} {tilde(self.path)}")).hexdigest()[:16]


def revision(instances: Iterable[Instance]) -> str:
    rows = [
        {"contentHash": each.hash, "skillId": each.id} for each in sorted(instances, key=lambda each: each.id)
    ]
    return hashlib.sha256(json.dumps(rows, separators=(",", ":")).encode()).hexdigest()


def _read(path: str, *rest: str, hosts: Iterable[str], owner: str = "") -> Iterator[Instance]:
    scope, policy, reason = rest
    with suppress(OSError):
        if reading := Reader({}, 0).read(path, os.stat(f"{path}/{SKILL_FILE}")):
            yield Instance(
                reading.name,
                path,
                reading.description,
                reading.digest,
                reading.size,
                scope,
                policy,
                reason,
                tuple(hosts),
                owner,
            )


def in_roots(catalog: Catalog, hosts: Mapping[str, Sequence[str]]) -> Iterator[Instance]:
    for source, state, _ in catalog.entries:
        policy = "reviewable" if state is State.EFFECTIVE and source.linkable else "review-only"
        yield from _read(
            source.path,
            "root",
            policy,
            f"{state} in root {source.root.name}",
            hosts=hosts.get(source.path, ()),
        )


def in_agent_folders(found: Sequence[Found], listings: Iterable[Listing]) -> Iterator[Instance]:
    """Several links to one folder are one install."""
    readers = {listing.folder.path: listing.folder.readers for listing in listings}
    groups: dict[str, list[Found]] = {}
    for each in sorted(found, key=lambda each: os.path.islink(each.path)):
        groups.setdefault(os.path.realpath(each.path), []).append(each)
    for group in groups.values():
        hosts = sorted({agent for each in group for agent in readers[os.path.dirname(each.path)]})
        yield from _read(
            group[0].path, "found", "reviewable", "in no root, so it is adopted first", hosts=hosts
        )


def broken_links(listings: Iterable[Listing]) -> Iterator[Instance]:
    mounts = Mounts()
    for listing in listings:
        for name in listing.links if listing.folder.role > Role.LEDGER_ONLY else ():
            path = f"{listing.folder.path}/{name}"
            if not (mounts.hung_on_way_to(path) or os.path.exists(path)):
                destination = listing.destination(name)
                # Its first two steps, such as /Users/NAME, are not on this machine at all.
                health = (
                    "broken-symlink"
                    if os.path.isdir("/".join(destination.split("/")[:3]))
                    else "cross-machine-path"
                )
                yield Instance(
                    name,
                    path,
                    "",
                    None,
                    0,
                    "link",
                    "review-only",
                    f"it leads to {tilde(destination)}",
                    (),
                    "",
                    health,
                )


def of_agents(agents: Mapping[str, Folders]) -> Iterator[Instance]:
    for agent, folders in agents.items():
        for own in (".system", *registry()[agent].reserved) if folders.private else ():
            for name in names_in(f"{folders.private}/{own}"):
                yield from _read(
                    f"{folders.private}/{own}/{name}",
                    "agent",
                    "managed",
                    f"{agent} manages it",
                    hosts=[agent],
                    owner=agent,
                )
        for plugin in registry()[agent].plugins(folders):
            hosts = [] if plugin.enabled is False else [agent]
            for name in names_in(f"{plugin.path}/skills") if plugin.installed and plugin.path else ():
                yield from _read(
                    f"{plugin.path}/skills/{name}",
                    "plugin",
                    "managed",
                    "its plugin manages it",
                    hosts=hosts,
                    owner=f"{agent}:{plugin.id}",
                )


def in_projects(projects: Iterable[str], agents: Iterable[str], taken: set[str]) -> Iterator[Instance]:
    """`taken` are real paths that are counted already, such as those of skills that skilld links there."""
    readers: dict[str, list[str]] = {}
    for agent in agents:
        readers.setdefault(registry()[agent].project, []).append(agent)
    for project in projects:
        for below in filter(None, readers):
            for path in (f"{project}/{below}/{name}" for name in names_in(f"{project}/{below}")):
                if (real := os.path.realpath(path)) not in taken and not os.path.islink(path):
                    taken.add(real)
                    yield from _read(
                        path,
                        "project",
                        "review-only",
                        "it belongs to the project",
                        hosts=readers[below],
                        owner=project,
                    )
