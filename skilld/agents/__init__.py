"""The agents that skilld knows, and which of them this home has."""

import functools
import importlib
import json
import os
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from skilld.agents.model import Agent, Environment, Evidence, Folders
from skilld.base.hanging import RemoteMounts
from skilld.base.noting import note_content, note_entry, note_untraceable
from skilld.base.paths import is_folder, within
from skilld.base.problems import InputError, Remedy
from skilld.base.requests import Command
from skilld.base.text import did_you_mean
from skilld.config import Config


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


def on_path() -> tuple[str, ...]:
    """Return the names of the agents whose program is on this process's PATH."""
    from shutil import which  # a pass goes by the recorded names, and saves this import

    note_untraceable()
    return tuple(
        name
        for name, agent in registry().items()
        if agent.probe
        and (found := which(agent.probe.program))
        and agent.probe.package in os.path.realpath(found)
    )


def installed(environment: Environment) -> list[str]:
    """Return the names of the agents that are on the PATH, or have written something in their own folder.

    A skills folder does not count, because skilld or another installer may have made it. Nor do another
    agent's files in this one's folder.
    """
    return [
        name
        for name, agent in registry().items()
        if name in environment.on_path
        or (agent.detectable and _has_own_files(agent, agent.folders(environment)))
    ]


def _has_own_files(agent: Agent, folders: Folders) -> bool:
    for home in (folders.home, *folders.other_homes):
        try:
            with os.scandir(home) as listing:
                entries = list(listing)
        except (FileNotFoundError, NotADirectoryError):
            entries = []
        except OSError:  # a home that cannot be read just now must not take the agent's links away
            note_untraceable()
            return True
        others = ("skills", ".DS_Store")
        if own := [
            each
            for each in entries
            if each.name not in others and not each.name.startswith(agent.not_its_own)
        ]:
            # An agent at work changes its folder all the time. One entry is proof enough, and a folder lasts.
            note_entry(max(own, key=lambda each: (each.is_dir(follow_symlinks=False), each.name)).path)
            return True
        note_content(home)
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


_XDG_CONFIG = "$XDG_CONFIG_HOME/"


class Row(NamedTuple):
    """The keys of a row. A path starts with `~/` or `$XDG_CONFIG_HOME/`."""

    title: str
    evidence: str
    home: str  # where the agent keeps its own files
    moved_by: str | None = None  # the environment variable that moves `home`
    replaced_by: str | None = None  # the one that names a skills folder to read in the place of all others
    other_homes: Sequence[str] = ()
    private: str | None = ""  # its own skills folder, if that is not `skills` in `home`; null for none
    also: Sequence[str] = ()
    newer: str | None = None  # a skills folder that only newer versions read; they make the folder above it
    ignores_links: bool = False
    detectable: bool = True
    falls_back: bool = False

    def folders(self, env: Environment) -> Folders:
        home = (self.moved_by and env.moved(self.moved_by)) or _expand(self.home, env)
        if only := self.replaced_by and env.moved(self.replaced_by):
            return Folders(home, only)
        folders = Folders(
            home=home,
            private=f"{home}/skills" if self.private == "" else self.private and _expand(self.private, env),
            also=tuple([_expand(path, env) for path in self.also]),
            other_homes=tuple([_expand(path, env) for path in self.other_homes]),
        )
        if self.newer and is_folder(os.path.dirname(newer := _expand(self.newer, env))):
            # Which version runs is not known, so the old folder and the new one both get every skill.
            return folders._replace(also=(*folders.also, newer), always=(folders.reads[0], newer))
        return folders

    def agent(self, name: str) -> Agent:
        variables = tuple(filter(None, (self.moved_by, self.replaced_by)))
        if self.home.startswith(_XDG_CONFIG):
            variables += ("XDG_CONFIG_HOME",)
        return Agent(
            name=name,
            title=self.title,
            folders=self.folders,
            evidence=Evidence(self.evidence),
            variables=variables,
            detectable=self.detectable,
            ignores_links=self.ignores_links,
            falls_back=self.falls_back,
        )


def _expand(path: str, env: Environment) -> str:
    if path.startswith(_XDG_CONFIG):
        return env.xdg_config(path.removeprefix(_XDG_CONFIG))
    return env.path(path.removeprefix("~/"))


def agents_with_folders_only() -> list[Agent]:
    """Return the agent of each row."""
    # JSON, because every command reads this file, and parsing TOML would slow each start.
    with open(os.path.join(os.path.dirname(__file__), "folders.json"), encoding="utf-8") as file:
        return [Row(**row).agent(name) for name, row in json.load(file).items()]
