"""`agents`: says which agents are installed and served, and which skills folders nobody serves."""

import os
from typing import NamedTuple

from skilld import agents
from skilld.agents.model import Agent, Evidence
from skilld.reconcile.routes import Role
from skilld.reconcile.survey import Survey
from skilld.system.paths import real_path, within


class AgentStatus(NamedTuple):
    """One agent on this machine. The fields are the keys of its JSON."""

    name: str
    title: str
    evidence: Evidence
    installed: bool | None  # None if its folder cannot show that
    served: bool
    probe: bool
    ignores_links: bool
    reads: tuple[str, ...]
    targets: tuple[str, ...]  # the folders through which it is served


class UnservedFolder(NamedTuple):
    """A skills folder that exists, and that no served agent reads. The fields are the keys of its JSON."""

    path: str
    agent: str | None  # whose it is, if that is known


def agent_statuses(survey: Survey) -> list[AgentStatus]:
    """Describe every agent that skilld knows."""
    environment = survey.inputs.environment
    installed = agents.installed(environment)
    targets = [folder for folder in survey.routes.folders.values() if folder.role is Role.TARGET]

    def describe(agent: Agent) -> AgentStatus:
        own_targets = tuple(folder.path for folder in targets if agent.name in folder.readers)
        return AgentStatus(
            name=agent.name,
            title=agent.title,
            evidence=agent.evidence,
            installed=agent.name in installed if agent.detectable else None,
            served=bool(own_targets),
            probe=agent.probe is not None,
            ignores_links=agent.ignores_links,
            reads=agent.folders(environment).reads,
            targets=own_targets,
        )

    return list(map(describe, agents.registry().values()))


def unserved_folders(survey: Survey) -> list[UnservedFolder]:
    """Return the skills folders of the known agents, and those that look like an unknown agent's."""
    environment, mounts = survey.inputs.environment, survey.mounts
    owners: dict[str, str | None] = {}
    for parent, start in ((environment.home, "."), (environment.xdg_config("").rstrip("/"), "")):
        owners |= {f"{parent}/{name}/skills": None for name in _names_in(parent) if name.startswith(start)}
    for name, agent in agents.registry().items():
        if private := agent.folders(environment).private:
            owners[private] = name
    in_use = [real for real, folder in survey.routes.folders.items() if folder.role is not Role.LEDGER_ONLY]
    roots = [scan.real for scan in survey.scans]
    unserved = []
    for path, owner in sorted(owners.items()):
        if not mounts.hung_on_way_to(path) and os.path.isdir(path):
            real = real_path(path)
            if real not in in_use and not any(within(real, root) or within(root, real) for root in roots):
                unserved.append(UnservedFolder(path, owner))
    return unserved


def _names_in(folder: str) -> list[str]:
    try:
        return os.listdir(folder)
    except OSError:
        return []
