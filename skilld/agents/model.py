"""What skilld knows about one agent."""

import os
from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

from skilld.agents.probing import Probe
from skilld.agents.quirks import Quirks
from skilld.agents.records import Database, Plugin, Records
from skilld.agents.settings import Switch
from skilld.system.paths import absolute


class Environment(NamedTuple):
    """A home, and the variables that move an agent's folders."""

    home: str
    variables: Mapping[str, str]

    def path(self, relative: str) -> str:
        return os.path.join(self.home, relative)

    def moved(self, variable: str) -> str | None:
        """The folder that the variable names, if it is set."""
        value = self.variables.get(variable)
        return absolute(value, self.home) if value else None

    def xdg_config(self, relative: str) -> str:
        return os.path.join(self.moved("XDG_CONFIG_HOME") or self.path(".config"), relative)

    @property
    def common(self) -> str:
        """The skills folder that most agents read."""
        return self.path(".agents/skills")

    @property
    def claude(self) -> str:
        """Claude's skills folder where other agents look for it, which its override does not move."""
        return self.path(".claude/skills")


class Folders(NamedTuple):
    home: str  # where it keeps its own files
    private: str | None
    also: tuple[str, ...] = ()

    @classmethod
    def at(cls, home: str, *also: str) -> "Folders":
        return cls(home, os.path.join(home, "skills"), also)

    @property
    def reads(self) -> tuple[str, ...]:
        return (self.private, *self.also) if self.private else self.also


class Agent(NamedTuple):
    name: str
    title: str
    folders: Callable[[Environment], Folders]
    variables: tuple[str, ...] = ()  # those that `folders` reads
    reserved: tuple[str, ...] = ()  # names in its private folder that are its own
    default: bool = False  # served even when it is not installed
    known_by_link: bool = False  # it calls a skill by its folder's name, not by the frontmatter's
    project: str = ""  # its skills folder in a project, if it reads one
    quirks: Quirks = Quirks()
    probe: Probe | None = None
    switches: Callable[[Folders], Iterable[Switch]] = lambda _: ()
    records: Records | Database | None = None
    plugins: Callable[[Folders], Iterable[Plugin]] = lambda _: ()
    servers: tuple[str, str] | None = None  # its MCP servers: a file, from its own folder, and the key there
