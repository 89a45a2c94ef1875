"""What holds on this machine alone: its choices, its connected checkouts, and the inputs of its last pass."""

import os
import sys
from collections.abc import Mapping
from enum import StrEnum
from typing import Annotated, NamedTuple

from skilld.base.codec import AbsolutePath, Mark, Name, Rule
from skilld.base.noting import note_untraceable

CLAUDE, CODEX, OPENCLAW = AGENTS = ("claude", "codex", "openclaw")


class Mode(StrEnum):
    """How a connection gets its wiring."""

    OWN = "own"  # it goes by the checkout's own files
    INHERITED = "inherited"  # a worktree that follows its main checkout
    LEAVING = "leaving"  # until a pass has removed what was generated
    SANDBOX = "sandbox"  # for one pass; never stored


class Connection(NamedTuple):
    """One agent in one checkout. The paths are real paths, and the fields are the keys in workspaces.json."""

    top: AbsolutePath  # the checkout's top folder
    agent: Annotated[str, Rule(lambda agent: agent in AGENTS, "an agent")]
    anchor: AbsolutePath  # the folder that its files go in: the checkout, or OpenClaw's workspace
    main: AbsolutePath  # the main checkout, which differs from `top` for a linked worktree
    mode: Mode = Mode.OWN
    done: tuple[str, ...] = ()  # the ids of the setup steps that the last connect or relink finished

    @property
    def key(self) -> tuple[str, str, str]:
        """What makes it the same connection, whatever its mode and its finished steps."""
        return self.top, self.agent, self.anchor


Connections = tuple[Connection, ...]


class Machine(NamedTuple):
    """The content of `machine.json`."""

    name: str = ""  # what `hosts` in the config is matched against; empty until it is first needed
    sets: tuple[Name, ...] | None = None  # those in use; None for all
    project_sets: Mapping[Name, tuple[Name, ...]] = {}  # the sets that are linked into a project, by its path
    not_to_adopt: tuple[Name, ...] = ()  # the folded names of the skills whose adoption was undone
    suggesting: Annotated[tuple[Name, ...], Mark.SPARSE] = ()  # the agents that have the prompt hook

    def uses_set(self, name: str) -> bool:
        return self.sets is None or name in self.sets


def system_name() -> str:
    """Return the name that the system has for this machine, without a domain."""
    note_untraceable()
    if sys.platform == "darwin":  # there the host name follows the network, and this one does not
        from skilld.base.processes import run  # it imports subprocess, which is slow

        if name := run(["/usr/sbin/scutil", "--get", "LocalHostName"], timeout=5).stdout.strip():
            return name
    return os.uname().nodename.partition(".")[0]


class RecordedInputs(NamedTuple):
    config: Name = ""  # the config's path; empty before the first pass
    data: Name = ""  # the data folder
    overrides: Mapping[str, Name] = {}  # the agents' variables; empty text for one that was not set
    on_path: Annotated[tuple[Name, ...], Mark.SPARSE] = ()  # the agents that were on the PATH then
    variables: Mapping[str, Name] = {}  # the variables that the config uses
    config_text: str = ""  # the last good config, if it had any key
    policy_text: str = ""  # the last good policy, if it held any choice
    connections: Connections = ()  # a backup of workspaces.json, which nothing else could rebuild
    machine: Machine = Machine()  # likewise, of machine.json
