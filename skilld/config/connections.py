"""The list of team checkouts that are connected to an agent. Like the config, it is an input of a pass."""

from enum import StrEnum
from typing import Annotated, NamedTuple

from skilld.system.codec import AbsolutePath, Rule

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
