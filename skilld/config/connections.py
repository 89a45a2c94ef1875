"""The list of team checkouts that are connected to an agent. Like the config, it is an input of a pass."""

from enum import StrEnum
from typing import Any, NamedTuple

from skilld.system.statefile import expect, expect_name

CLAUDE, CODEX, OPENCLAW = AGENTS = ("claude", "codex", "openclaw")


class Mode(StrEnum):
    """How a connection gets its wiring."""

    OWN = "own"  # it goes by the checkout's own files
    INHERITED = "inherited"  # a worktree that follows its main checkout
    LEAVING = "leaving"  # until a pass has removed what was generated
    SANDBOX = "sandbox"  # for one pass; never stored


class Connection(NamedTuple):
    """One agent in one checkout. The paths are real paths, and the fields are the keys in workspaces.json."""

    top: str  # the checkout's top folder
    agent: str
    anchor: str  # the folder that its files go in: the checkout, or OpenClaw's workspace
    main: str  # the main checkout, which differs from `top` for a linked worktree
    mode: Mode = Mode.OWN
    done: tuple[str, ...] = ()  # the ids of the setup steps that the last connect or relink finished

    @property
    def key(self) -> tuple[str, str, str]:
        """What makes it the same connection, whatever its mode and its finished steps."""
        return self.top, self.agent, self.anchor


Connections = tuple[Connection, ...]


def decode_connections(rows: Any) -> Connections:
    """Return the connections that stored JSON describes. Raise if it is damaged."""

    def path(row: dict[str, Any], key: str) -> str:
        if not expect_name(row[key]).startswith("/"):
            raise ValueError("not a path")
        return str(row[key])

    def agent(row: dict[str, Any]) -> str:
        if row["agent"] not in AGENTS:
            raise ValueError("not an agent")
        return str(row["agent"])

    return tuple(
        Connection(
            top=path(row, "top"),
            agent=agent(row),
            anchor=path(row, "anchor"),
            main=path(row, "main"),
            mode=Mode(row["mode"]),
            done=tuple(expect(step_id, str) for step_id in row["done"]),
        )
        for row in expect(rows, list)
    )


def encode_connections(connections: Connections) -> list[dict[str, Any]]:
    return [connection._asdict() for connection in connections]
