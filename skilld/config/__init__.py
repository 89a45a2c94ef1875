"""The types that hold the config. `skilld.config.load` fills them from `config.toml`."""

import json
from collections.abc import Mapping
from enum import StrEnum
from typing import NamedTuple

from skilld.base.paths import tilde
from skilld.base.problems import Problem, warning
from skilld.base.requests import PLUGIN
from skilld.base.text import matches_shell_pattern


class Root(NamedTuple):
    """A folder that holds skills."""

    name: str
    path: str
    managed: bool = False  # the library commands write here
    shared: bool = False  # it goes to other machines, so it is checked for leaks
    optional: bool = False  # it may be missing
    history: bool = True  # the versions of its skills are recorded

    @property
    def plugin(self) -> str:
        """The name of the plugin that this root is. It is empty for a root of the config."""
        return self.name.removeprefix(PLUGIN) if self.name.startswith(PLUGIN) else ""


class Mode(StrEnum):
    """How a target gets its skills."""

    LINK = "link"
    COPY = "copy"


class ExtraTarget(NamedTuple):
    """A folder that gets links, besides the agents' own skills folders."""

    path: str
    agent: str | None = None
    cwd: str | None = None
    include: tuple[str, ...] | None = None
    exclude: tuple[str, ...] = ()
    mode: Mode | None = None  # None: copies if its agent ignores links, and otherwise links

    @property
    def has_patterns(self) -> bool:
        return self.include is not None or bool(self.exclude)

    def admits(self, name: str) -> bool:
        """Tell whether `include` and `exclude` let the skill with this name in."""

        def matches(patterns: tuple[str, ...]) -> bool:
            return any(matches_shell_pattern(name.casefold(), pattern.casefold()) for pattern in patterns)

        return (self.include is None or matches(self.include)) and not matches(self.exclude)


class Catalog(NamedTuple):
    """A named place to install skills from."""

    name: str
    source: str  # as `install` takes it


class AgentFilter(NamedTuple):
    """Which agents may get one skill."""

    agents: tuple[str, ...]
    skip: bool  # whether `agents` lists those left out, not those let in

    def allows(self, agent: str) -> bool:
        return (agent in self.agents) != self.skip

    def __str__(self) -> str:
        return f"{'not for' if self.skip else 'only for'} {', '.join(self.agents) or 'no agent'}"


class DaemonSettings(NamedTuple):
    """The `[daemon]` table. Times are in seconds."""

    watch: str
    rescan: float
    notify: tuple[str, ...]


class DiscoverySettings(NamedTuple):
    """The `[discovery]` table. Times are in seconds, and an interval of None means "off"."""

    interval: float | None
    on_sync: tuple[str, ...]
    timeout: float


class LeakSettings(NamedTuple):
    """The `[leaks]` table. The interval is in seconds, and None means "off"."""

    interval: float | None
    paths: tuple[str, ...]
    patterns_file: str | None
    ignore_rules: tuple[str, ...]
    ignore_paths: tuple[str, ...]


class HistorySettings(NamedTuple):
    """The `[history]` table."""

    enabled: bool
    keep: float  # seconds
    max_size: int  # bytes


class Config(NamedTuple):
    """The whole config, checked, with the defaults filled in."""

    agents: tuple[str, ...] | None  # None: whichever are installed
    roots: tuple[Root, ...]  # the managed root is always the first
    targets: tuple[ExtraTarget, ...]
    catalogs: tuple[Catalog, ...]
    filters: Mapping[str, AgentFilter]  # by case-folded skill name
    daemon: DaemonSettings
    discovery: DiscoverySettings
    leaks: LeakSettings
    history: HistorySettings
    recheck: float | None  # how often the daemon checks what slimming applied
    variables: Mapping[str, str]  # each `$VAR` that it uses, with the value that it was given
    text: str  # of the file; empty if it has no key
    host: str = ""  # this machine's name, if the config has `hosts` anywhere
    # The `hosts` of each skill that they keep off this machine, by its case-folded name.
    skills_for_other_hosts: Mapping[str, tuple[str, ...]] = {}
    adopt_after: float | None = (
        None  # how long a found skill must be quiet, or None if none is adopted unasked
    )
    problems: tuple[Problem, ...] = ()  # about names and patterns that can match nothing

    @property
    def shared(self) -> list[str]:
        """The paths of everything that goes to other machines."""
        return [*(root.path for root in self.roots if root.shared), *self.leaks.paths]


def has_stray_space(word: str) -> bool:
    """Tell whether a word starts or ends with white space, or with a character that does not show."""
    return any(char.isspace() or not char.isprintable() for char in word[:1] + word[-1:])


def stray_space(path: str, text: str, word: str) -> Problem:
    """Return the warning for a word that stands in quotes in the JSON or TOML file with this text."""
    spellings = (json.dumps(word), f'"{word}"', f"'{word}'")
    offset = next((text.index(spelling) for spelling in spellings if spelling in text), 0)
    line = text.count("\n", 0, offset) + 1
    return warning(
        "stray-space",
        f"{path}:{line}",
        f"{tilde(path)}:{line}: {json.dumps(word)} matches nothing, "
        "as it starts or ends with a space or an invisible character.",
        f"Remove that from line {line}.",
    )
