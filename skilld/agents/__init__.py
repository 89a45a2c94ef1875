"""The agents that skilld knows, and which of them this home has."""

import functools
import importlib
import os
from collections.abc import Collection, Mapping

from skilld.agents.model import Agent, Environment, Folders
from skilld.agents.rows import agents_with_folders_only
from skilld.config import Config
from skilld.problems import InputError, Remedy
from skilld.requests import Command
from skilld.system.hanging import RemoteMounts
from skilld.system.paths import within
from skilld.text import did_you_mean


@functools.cache
def registry() -> Mapping[str, Agent]:
    """Return every agent by name, the default ones first. Each is a module in `known/`, or a row."""
    files = os.listdir(os.path.join(os.path.dirname(__file__), "known"))
    modules = [file.removesuffix(".py") for file in files if file.endswith(".py") and file[0].isalpha()]
    agents: list[Agent] = [importlib.import_module(f"{__name__}.known.{name}").AGENT for name in modules]
    agents += agents_with_folders_only()
    return {agent.name: agent for agent in sorted(agents, key=lambda agent: (not agent.default, agent.name))}


def overrides() -> list[str]:
    """Return the name of every environment variable that moves some agent's folders."""
    return sorted({variable for agent in registry().values() for variable in agent.variables})


def installed(environment: Environment) -> list[str]:
    """Return the names of the agents that have written something in their own folder.

    PATH is not used, because it differs between a shell and the service. A skills folder does not count,
    because skilld or another installer may have made it. Nor do another agent's files in this one's folder.
    """
    return [
        name
        for name, agent in registry().items()
        if agent.detectable and _has_own_files(agent, agent.folders(environment))
    ]


def _has_own_files(agent: Agent, folders: Folders) -> bool:
    for home in (folders.home, *folders.other_homes):
        try:
            names = os.listdir(home)
        except (FileNotFoundError, NotADirectoryError):
            continue
        except OSError:  # a home that cannot be read just now must not take the agent's links away
            return True
        if any(
            name not in ("skills", ".DS_Store") and not name.startswith(agent.not_its_own) for name in names
        ):
            return True
    return False


def configured(chosen: Collection[str] | None, environment: Environment) -> dict[str, Folders]:
    """Return the agents to serve, with their folders. `chosen` is the config's list, if it has one."""
    if chosen is None:
        chosen = {*installed(environment), *(name for name, agent in registry().items() if agent.default)}
    return {name: agent.folders(environment) for name, agent in registry().items() if name in chosen}


def served(config: Config, environment: Environment) -> dict[str, Folders]:
    """Return the agents that this config serves, with their folders.

    Earlier versions of skilld gave some agents every skill in their private folders. They keep that where
    `~/.agents/skills` would give them fewer.
    """
    agents = configured(config.agents, environment)
    for name, folders in agents.items():
        if registry()[name].falls_back and not _gets_every_skill(environment.common, config):
            agents[name] = folders._replace(always=folders.reads[:1])
    return agents


def _gets_every_skill(folder: str, config: Config) -> bool:
    """Tell whether the config neither narrows the folder as a target, nor has it in a shared root."""
    real, mounts = os.path.realpath(folder), RemoteMounts()
    narrowed = (target.path for target in config.targets if target.include is not None or target.exclude)
    shared = (root.path for root in config.roots if root.shared)
    return real not in map(mounts.real, narrowed) and not any(
        within(real, mounts.real(path)) for path in shared
    )


def refuse_unknown_agent(name: str) -> None:
    if name not in registry():
        remedy = did_you_mean(name, registry(), Remedy("See their names", Command("agents")))
        raise InputError("unknown-agent", name, f"No agent is called {name}.", remedy)


def title(name: str) -> str:
    """Return the agent's name as it is shown to the user, such as `Claude Code`."""
    return registry()[name].title
