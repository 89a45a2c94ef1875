"""`agents`: says which agents are installed and served, and which skills folders nobody serves."""

import argparse
import os
import shutil
import textwrap
from collections.abc import Sequence
from typing import NamedTuple

from skilld import agents
from skilld.agents.model import Agent, Evidence
from skilld.base.paths import real_path, tilde, within
from skilld.links.routes import Role
from skilld.links.survey import Survey
from skilld.terminal import output
from skilld.terminal.arguments import Subcommand, add_json, add_verbose, see_all, survey_any_config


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
    installed = agents.installed(environment._replace(on_path=agents.on_path()))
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


_MOST_FOLDERS = 10
_INSTALLED = {True: "yes", False: "no", None: "unknown"}


def _configure_agents(parser: argparse.ArgumentParser) -> None:
    add_verbose(parser)
    add_json(parser)


def _run_agents(arguments: argparse.Namespace) -> int:
    survey = survey_any_config(arguments)
    statuses, unserved = agent_statuses(survey), unserved_folders(survey)
    if arguments.json:
        output.json(
            {
                "agents": [status._asdict() for status in statuses],
                "unserved": [folder._asdict() for folder in unserved],
            }
        )
        return 0
    here = [status for status in statuses if status.served or status.installed]
    others = [status for status in statuses if status not in here]
    shown = [*here, *others] if arguments.verbose else here
    output.columns([("NAME", "AGENT", "EVIDENCE", "INSTALLED", "SERVED", "FOLDERS"), *map(_row, shown)])
    print_unserved(unserved, see_all(arguments))
    if others and not arguments.verbose:
        _print_names(others)
    return 0


def _row(status: AgentStatus) -> tuple[str, ...]:
    return (
        status.name,
        status.title,
        status.evidence,
        _INSTALLED[status.installed],
        "yes" if status.served else "no",
        ", ".join(map(tilde, status.targets or status.reads)),
    )


def _print_names(others: Sequence[AgentStatus]) -> None:
    output.heading("Other agents", "to see their folders, add -v")
    width = max(60, shutil.get_terminal_size().columns)
    for evidence in Evidence:
        names = ", ".join(status.name for status in others if status.evidence is evidence)
        label = f"  {evidence}:".ljust(15)
        for line in textwrap.wrap(
            names, width, initial_indent=label, subsequent_indent=" " * len(label), break_on_hyphens=False
        ):
            output.line(line)


def print_unserved(folders: Sequence[UnservedFolder], see_all: str | None) -> None:
    """Name each folder, and say how to serve it. With `see_all`, name only the first few."""
    shown = folders[:_MOST_FOLDERS] if see_all else folders
    rows = [(tilde(folder.path), _how_to_serve(folder)) for folder in shown]
    output.section("Skills folders that skilld does not serve", rows)
    if len(folders) > len(shown):
        output.line(f"  ... and {len(folders) - len(shown):,} more. {see_all}")


def _how_to_serve(folder: UnservedFolder) -> str:
    if folder.agent:
        return f'If you use {agents.title(folder.agent)}, add "{folder.agent}" to `agents` in the config.'
    return "If an agent reads it, add it to the config's [[targets]]."


AGENTS_COMMAND = Subcommand(
    description="""List the agents that skilld knows, and show which are installed and served.
An agent's folders are `run` if it was seen to load skills from them, `documented` if its own documentation
or source gives them, and `reported` if only others do. The config's key `agents` says which to serve.""",
    example="""skilld agents
skilld agents -v""",
    configure=_configure_agents,
    run=_run_agents,
)
