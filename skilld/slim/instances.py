"""Finds every installed copy of every skill. A cached or cloned copy does not count as installed."""

import hashlib
import json
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Annotated, Literal, NamedTuple

from skilld.agents import registry
from skilld.agents.settings import names_in
from skilld.base.codec import Key, Mark
from skilld.base.hanging import RemoteMounts
from skilld.base.paths import home, real_path, tilde, within
from skilld.checks.discovery.expectation import expected_skills
from skilld.checks.discovery.targets import ProbeTarget
from skilld.links.routes import Role
from skilld.links.survey import Inputs, Survey
from skilld.skills import SKILL_FILE, State
from skilld.skills.plugins import read_plugins
from skilld.skills.readings import Reader
from skilld.slim.agent_settings import present_agents
from skilld.slim.conversations import Conversations

# Where an instance is. `link` stands for a broken link.
Scope = Literal["root", "found", "plugin", "agent", "project", "link"]
# What the user may do with a skill: place it, leave it to its agent or plugin, or only look at it.
Management = Literal["reviewable", "managed", "review-only"]


class Instance(NamedTuple):
    """One installed copy of a skill, or one broken link."""

    id: Annotated[str, Key("skillId")]
    name: str
    path: Annotated[str, Key("entryPath")]
    scope: Scope
    management: Annotated[Management, Key("managementPolicy")]
    reason: Annotated[str, Key("managementReason")]
    agents: Annotated[tuple[str, ...], Key("hosts")] = ()  # those that load it
    hash: Annotated[str | None, Key("contentHash")] = None  # of its SKILL.md; None for a broken link
    health: Annotated[str, Key("entryHealth")] = "ok"
    description: Annotated[str, Mark.NOT_STORED] = ""
    size: Annotated[int, Mark.NOT_STORED] = 0  # of its SKILL.md, in bytes
    owner: Annotated[str, Mark.NOT_STORED] = ""  # the plugin, agent or project that it belongs to

    @property
    def can_be_placed(self) -> bool:
        return self.management == "reviewable"

    @property
    def call_names(self) -> set[str]:
        """The names by which an agent may call it. A plugin's skill is mostly called as PLUGIN:NAME."""
        names = {self.name, os.path.basename(self.path)}
        if self.scope != "plugin":
            return names
        agent, _, plugin_id = self.owner.partition(":")
        plugin, _, _marketplace = plugin_id.partition("@")
        form = registry()[agent].plugin_format
        is_bare = not (form and form.prefixes) or any(each != agent for each in self.agents)
        return {f"{plugin}:{name}" for name in names} | (names if is_bare else set())


def known_projects(inputs: Inputs, conversations: Conversations) -> list[str]:
    """Return the existing folders that had a conversation or have a placed skill, apart from the home."""
    paths = {session.project for session in conversations.sessions if session.project}
    for placement in inputs.policy.placements.values():
        paths.update(placement.projects)
    return sorted(
        path for path in paths if "\0" not in path and os.path.isdir(path) and not within(home(), path)
    )


def all_instances(survey: Survey, projects: Sequence[str]) -> list[Instance]:
    """Return every skill in the roots, the agents' folders and these projects, and every broken link."""
    linked = _agents_by_source(survey)
    outside_projects = [
        *_in_roots(survey, linked),
        *_in_agent_folders(survey),
        *_of_agents(survey.inputs),
        *_in_plugins(survey, linked),
    ]
    in_projects = _in_projects(projects, present_agents(survey.inputs), counted=outside_projects)
    return [*outside_projects, *in_projects, *broken_links(survey)]


def revision(instances: Iterable[Instance]) -> str:
    """Return a hash that changes when an instance is added, changed or removed."""
    rows = [{"contentHash": each.hash, "skillId": each.id} for each in sorted(instances)]
    return hashlib.sha256(json.dumps(rows, separators=(",", ":")).encode()).hexdigest()


def _id_of(scope: Scope, path: str) -> str:
    return hashlib.sha256(os.fsencode(f"{scope} {tilde(path)}")).hexdigest()[:16]


def _read(
    path: str, scope: Scope, management: Management, reason: str, agents: Iterable[str], owner: str = ""
) -> Iterator[Instance]:
    """Yield the skill in this folder, or nothing if the folder has no readable SKILL.md."""
    try:
        reading = Reader({}, 0).read(path, os.stat(f"{path}/{SKILL_FILE}"))
    except OSError:
        return
    if reading:
        yield Instance(
            id=_id_of(scope, path),
            name=reading.name,
            path=path,
            scope=scope,
            management=management,
            reason=reason,
            agents=tuple(agents),
            hash=reading.digest,
            description=reading.description,
            size=reading.size,
            owner=owner,
        )


def _agents_by_source(survey: Survey) -> dict[str, list[str]]:
    """Return the agents that get each source or its shell from skilld, by the source's path."""
    source_of_shell = {shell.path: path for path, shell in survey.contribution.shells.items()}
    agents_by_path: dict[str, list[str]] = {}
    for agent in survey.inputs.agents:
        for expected in expected_skills(survey, ProbeTarget(agent)):
            if not expected.fault:
                path = source_of_shell.get(expected.source.path, expected.source.path)
                agents_by_path.setdefault(path, []).append(agent)
    return agents_by_path


def _in_roots(survey: Survey, agents_by_path: Mapping[str, Sequence[str]]) -> Iterator[Instance]:
    """Yield every source that is no plugin's. Only an effective one can be placed."""
    for source, state, _ in (each for each in survey.sources.entries if not each.source.root.plugin):
        management: Management = (
            "reviewable" if state is State.EFFECTIVE and source.linkable else "review-only"
        )
        reason = f"{state} in root {source.root.name}"
        yield from _read(source.path, "root", management, reason, agents_by_path.get(source.path, ()))


def _in_agent_folders(survey: Survey) -> Iterator[Instance]:
    """Yield the found skills. A folder and all links to it count as one instance."""
    readers = {listing.folder.path: listing.folder.readers for listing in survey.listings.values()}
    paths_by_real: dict[str, list[str]] = {}
    # Links are sorted last, so that the real folder gives the instance its path.
    for path in sorted((each.path for each in survey.found), key=os.path.islink):
        paths_by_real.setdefault(real_path(path), []).append(path)
    for paths in paths_by_real.values():
        agents = sorted({agent for path in paths for agent in readers[os.path.dirname(path)]})
        yield from _read(paths[0], "found", "reviewable", "in no root, so it is adopted first", agents)


def _paths_in(folder: str) -> list[str]:
    return [f"{folder}/{name}" for name in names_in(folder)]


def _of_agents(inputs: Inputs) -> Iterator[Instance]:
    """Yield the skills that come with the agents."""
    for agent, folders in present_agents(inputs).items():
        for reserved in (".system", *registry()[agent].reserved) if folders.private else ():
            for path in _paths_in(f"{folders.private}/{reserved}"):
                yield from _read(path, "agent", "managed", f"{agent} manages it", [agent], owner=agent)


def _in_plugins(survey: Survey, linked: Mapping[str, Sequence[str]]) -> Iterator[Instance]:
    """Yield the skills of every installed plugin, with its own agent and those that it is shared with."""
    shared = {(source.root, source.path) for source in survey.sources.effective if source.root.plugin}
    seen: set[str] = set()
    for each in read_plugins(present_agents(survey.inputs), Reader({}, 0), survey.mounts).installed:
        owner = f"{each.agent}:{each.plugin.id}"
        for source in each.sources:
            agents = [each.agent] if each.is_on else []
            agents += linked.get(source.path, ()) if (source.root, source.path) in shared else ()
            for instance in _read(source.path, "plugin", "managed", "its plugin manages it", agents, owner):
                # Two plugins can be loaded from one folder.
                yield (
                    instance._replace(id=_id_of("plugin", f"{source.path} {owner}"))
                    if source.path in seen
                    else instance
                )
            seen.add(source.path)


def _in_projects(
    projects: Iterable[str], agents: Iterable[str], counted: Iterable[Instance]
) -> Iterator[Instance]:
    """Yield the projects' own skills. Links are left out, and so are folders that are `counted` already."""
    seen = {real_path(each.path) for each in counted}
    readers: dict[str, list[str]] = {}  # the agents that read each skills folder of a project
    for agent in agents:
        if folder := registry()[agent].project:
            readers.setdefault(folder, []).append(agent)
    reason = "it belongs to the project"
    for project in projects:
        for folder, its_readers in readers.items():
            for path in _paths_in(f"{project}/{folder}"):
                if (real := real_path(path)) not in seen and not os.path.islink(path):
                    seen.add(real)
                    yield from _read(path, "project", "review-only", reason, its_readers, owner=project)


def broken_links(survey: Survey) -> Iterator[Instance]:
    """Yield the dangling links in the folders that the agents read, apart from those of projects."""
    mounts = RemoteMounts()
    for listing in survey.listings.values():
        if listing.folder.role is Role.LEDGER_ONLY:
            continue
        for name in listing.links:
            path = f"{listing.folder.path}/{name}"
            if mounts.hung_on_way_to(path) or os.path.exists(path):
                continue
            destination = listing.destination(name)
            # On another machine's path, even the first two folders, such as /Users/NAME, are missing here.
            is_of_this_machine = os.path.isdir("/".join(destination.split("/")[:3]))
            health = "broken-symlink" if is_of_this_machine else "cross-machine-path"
            reason = f"it leads to {tilde(destination)}"
            yield Instance(_id_of("link", path), name, path, "link", "review-only", reason, health=health)
