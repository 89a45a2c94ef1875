"""One line for each connected agent, for `status` and `workspace list`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from skilld.cli.output import Piece, Style
from skilld.system.paths import tilde
from skilld.workspace import OPENCLAW, Mode

if TYPE_CHECKING:
    from skilld.workspace.contribute import ConnectionStatus


def _shown(standings: "Sequence[ConnectionStatus]") -> "list[ConnectionStatus]":
    """Not a worktree that was removed."""
    return sorted((s for s in standings if s.state != "missing" or s.problems), key=lambda s: s.connection)


def standings_json(standings: "Sequence[ConnectionStatus]") -> list[dict[str, object]]:
    return [
        {
            "checkout": each.connection.top,
            "agent": each.connection.agent,
            "state": each.state,
            "scopes": [scope.name for scope in each.wiring.chain] if each.wiring else None,
            "inherits": each.connection.main if each.connection.mode is Mode.INHERITED else None,
            "workspace": each.connection.anchor if each.connection.agent == OPENCLAW else None,
            "relink_due": each.due,
        }
        for each in _shown(standings)
    ]


def state_piece(standing: "ConnectionStatus") -> Piece:
    if standing.state != "connected":
        return standing.state, Style.WARN
    return ("relink due", Style.WARN) if standing.due else standing.state


def standing_rows(standings: "Sequence[ConnectionStatus]") -> list[tuple[Piece, ...]]:
    rows: list[tuple[Piece, ...]] = []
    for each in _shown(standings):
        top, agent, anchor, main, mode, _ = each.connection
        detail = f"as {each.wiring.identity}" if each.wiring else ""
        detail = f"follows {tilde(main)}" if mode is Mode.INHERITED else detail
        detail += f" in {tilde(anchor)}" if agent == OPENCLAW else ""
        rows.append((tilde(top), agent, state_piece(each), detail.strip()))
    return rows
