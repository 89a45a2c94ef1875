"""The agents that skilld knows, and which of them this home has."""

import functools
import importlib
import os
from collections.abc import Collection, Mapping

from skilld.agents.model import Agent, Environment, Folders


@functools.cache
def registry() -> Mapping[str, Agent]:
    """Return every agent by name, the default ones first. Each is the AGENT of one module in `known/`."""
    files = os.listdir(os.path.join(os.path.dirname(__file__), "known"))
    modules = [file.removesuffix(".py") for file in files if file.endswith(".py") and file[0].isalpha()]
    agents: list[Agent] = [importlib.import_module(f"{__name__}.known.{name}").AGENT for name in modules]
    return {agent.name: agent for agent in sorted(agents, key=lambda agent: (not agent.default, agent.name))}


def overrides() -> list[str]:
    """Return the name of every environment variable that moves some agent's folders."""
    return sorted({variable for agent in registry().values() for variable in agent.variables})


def installed(environment: Environment) -> list[str]:
    """Return the names of the agents that have written something in their own folder.

    PATH is not used, because it differs between a shell and the service. A skills folder does not count,
    because skilld or another installer may have made it. Nor does another agent's folder inside this one.
    """
    folders = {name: agent.folders(environment) for name, agent in registry().items()}
    not_counted = {path for each in folders.values() for path in (each.home, each.private) if path}
    return [name for name, each in folders.items() if _has_own_files(each.home, not_counted)]


def _has_own_files(home: str, not_counted: Collection[str]) -> bool:
    try:
        names = os.listdir(home)
    except OSError as failure:
        # A home that cannot be read just now must not take the agent's links away.
        return not isinstance(failure, FileNotFoundError | NotADirectoryError)
    return any(f"{home}/{name}" not in not_counted and name != ".DS_Store" for name in names)


def configured(chosen: Collection[str] | None, environment: Environment) -> dict[str, Folders]:
    """Return the agents to serve, with their folders. `chosen` is the config's list, if it has one."""
    if chosen is None:
        chosen = {*installed(environment), *(name for name, agent in registry().items() if agent.default)}
    return {name: agent.folders(environment) for name, agent in registry().items() if name in chosen}


def title(name: str) -> str:
    """Return the agent's name as it is shown to the user, such as `Claude Code`."""
    return registry()[name].title
