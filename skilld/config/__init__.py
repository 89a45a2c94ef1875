"""The config as values. `skilld.config.load` makes them from the file."""

from collections.abc import Mapping
from fnmatch import fnmatchcase
from typing import NamedTuple

from skilld.problems import Problem


class Root(NamedTuple):
    name: str
    path: str
    managed: bool = False  # the library commands write here
    shared: bool = False  # it goes to other machines, so it is checked for leaks
    optional: bool = False  # it may be missing


class ExtraTarget(NamedTuple):
    path: str
    agent: str | None = None
    cwd: str | None = None
    include: tuple[str, ...] | None = None
    exclude: tuple[str, ...] = ()

    def admits(self, name: str) -> bool:
        def matches(patterns: tuple[str, ...]) -> bool:
            return any(fnmatchcase(name.casefold(), pattern.casefold()) for pattern in patterns)

        return (self.include is None or matches(self.include)) and not matches(self.exclude)


class RemoteCatalog(NamedTuple):
    name: str
    source: str  # as `install` takes it


class AgentFilter(NamedTuple):
    agents: tuple[str, ...]
    skip: bool  # whether `agents` lists those left out, not those let in

    def allows(self, agent: str) -> bool:
        return (agent in self.agents) != self.skip

    def __str__(self) -> str:
        return f"{'not for' if self.skip else 'only for'} {', '.join(self.agents) or 'no agent'}"


class DaemonSettings(NamedTuple):
    watch: str
    rescan: float
    notify: tuple[str, ...]


class DiscoverySettings(NamedTuple):
    interval: float | None
    on_sync: tuple[str, ...]
    timeout: float


class LeakSettings(NamedTuple):
    interval: float | None
    paths: tuple[str, ...]
    patterns_file: str | None
    ignore_rules: tuple[str, ...]
    ignore_paths: tuple[str, ...]


class Config(NamedTuple):
    agents: tuple[str, ...] | None  # None: whichever are installed
    roots: tuple[Root, ...]  # the managed root is always the first
    targets: tuple[ExtraTarget, ...]
    catalogs: tuple[RemoteCatalog, ...]
    filters: Mapping[str, AgentFilter]  # by case-folded skill name
    daemon: DaemonSettings
    discovery: DiscoverySettings
    leaks: LeakSettings
    recheck: float | None  # how often the daemon checks what slimming applied
    variables: Mapping[str, str]  # each `$VAR` that it uses, with the value that it was given
    text: str  # of the file; empty if it has no key
    problems: tuple[Problem, ...] = ()  # about names and patterns that can match nothing

    @property
    def shared(self) -> list[str]:
        """Everything that goes to other machines."""
        return [*(root.path for root in self.roots if root.shared), *self.leaks.paths]
