"""The types that describe one agent: its folders, and how skilld can work with it."""

import os
from collections.abc import Callable, Iterable, Mapping
from enum import StrEnum
from typing import TYPE_CHECKING, Any, NamedTuple

from skilld.agents.probing import Probe
from skilld.agents.quirks import Quirks
from skilld.agents.records import Database, Plugin, Records, Totals
from skilld.agents.settings import Switch
from skilld.system.paths import absolute
from skilld.text import matches_shell_pattern

if TYPE_CHECKING:
    from skilld.agents.context import Recipe


class Environment(NamedTuple):
    """A home, and the variables that move an agent's folders."""

    home: str
    variables: Mapping[str, str]

    def path(self, relative: str) -> str:
        """Return a path inside the home."""
        return f"{self.home.rstrip('/')}/{relative}"

    def moved(self, variable: str) -> str | None:
        """Return the folder that the environment variable names, or None if it is not set."""
        value = self.variables.get(variable)
        return absolute(value, self.home) if value else None

    def xdg_config(self, relative: str) -> str:
        """Return a path inside XDG_CONFIG_HOME, which is `~/.config` by default."""
        return os.path.join(self.moved("XDG_CONFIG_HOME") or self.path(".config"), relative)

    @property
    def common(self) -> str:
        """The skills folder that most agents read."""
        return self.path(".agents/skills")

    @property
    def claude(self) -> str:
        """The folder in which other agents look for Claude's skills. CLAUDE_CONFIG_DIR does not move it."""
        return self.path(".claude/skills")


class Folders(NamedTuple):
    """The folders of one agent."""

    home: str  # where it keeps its own files
    private: str | None  # its own skills folder, if it has one
    also: tuple[str, ...] = ()  # other skills folders that it reads
    other_homes: tuple[str, ...] = ()  # where other versions of it keep their files
    always: tuple[str, ...] = ()  # those of its skills folders that are filled even if it reads a filled one

    @classmethod
    def at(cls, home: str, *also: str) -> "Folders":
        """Return the folders of an agent whose own skills folder is `skills` inside `home`."""
        return cls(home, os.path.join(home, "skills"), also)

    @property
    def reads(self) -> tuple[str, ...]:
        """Every skills folder that the agent reads."""
        return (self.private, *self.also) if self.private else self.also


class Evidence(StrEnum):
    """How an agent's folders are known."""

    RUN = "run"  # the agent was run, and loaded skills from them
    DOCUMENTED = "documented"  # its own documentation or source gives them
    REPORTED = "reported"  # its users or other skill managers give them


def _has_name_or_pattern(switch: Switch, name: str, _: Folders) -> bool:
    return matches_shell_pattern(name, switch.skill) if "*" in switch.skill else name == switch.skill


class Agent(NamedTuple):
    """Everything that skilld knows about one agent."""

    name: str  # as it is written in the config and on the command line
    title: str  # as it is shown to the user
    folders: Callable[[Environment], Folders]
    evidence: Evidence = Evidence.RUN
    variables: tuple[str, ...] = ()  # the environment variables that `folders` reads
    reserved: tuple[str, ...] = ()  # names in its skills folder that the agent itself uses
    never_loads: tuple[str, ...] = ()  # dot-folders in its skills folder that it is known to skip
    default: bool = False  # whether it is served even when it is not installed
    detectable: bool = True  # False if files in its folder may well be another program's
    not_its_own: tuple[str, ...] = ()  # how the names start of entries in its folder that are another agent's
    falls_back: bool = False  # whether its private folder is filled when `~/.agents/skills` lacks some skills
    known_by_link: bool = False  # whether it names a skill after its folder, and not its frontmatter
    ignores_links: bool = False  # whether it skips a skill folder that is a symlink, and so needs copies
    project: str = ""  # its skills folder in a project, if it reads one
    quirks: Quirks = Quirks()
    probe: Probe | None = None  # how to ask it which skills it loads
    recipe: "Callable[[], Recipe | None]" = lambda: None  # builds the way to measure what its model gets
    # The number of a major version that works differently, and the agent as it is from that version on.
    successor: "tuple[int, Agent] | None" = None
    switches: Callable[[Folders], Iterable[Switch]] = lambda _: ()  # reads its settings for single skills
    # Tells whether one of those switches is for the skill of this name.
    switch_applies: Callable[[Switch, str, Folders], bool] = _has_name_or_pattern
    records: Records | Database | None = None  # where it records its conversations
    plugins: Callable[[Folders], Iterable[Plugin]] = lambda _: ()  # lists its plugins
    totals: Callable[[Folders], Totals | None] = lambda _: None  # reads its own counts of the calls of skills
    servers: Callable[[Folders], Mapping[str, Any]] = lambda _: {}  # reads its MCP servers' settings, by name
