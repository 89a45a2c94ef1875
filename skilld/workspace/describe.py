"""Formats one line for each connected agent, for `status` and `workspace list`."""

from typing import TYPE_CHECKING

from skilld.base.lines import Piece, Style
from skilld.base.paths import tilde
from skilld.config.machine import OPENCLAW, Mode
from skilld.links.survey import Survey

if TYPE_CHECKING:
    from skilld.workspace.status import ConnectionStatus


def _shown(survey: Survey) -> "list[ConnectionStatus]":
    """Return the status of each connection, except for worktrees that were removed."""
    if not survey.inputs.recorded.connections:
        return []
    # Imported here, so that `status` does not load the workspace code in a home without a checkout.
    from skilld.workspace.contribute import connection_statuses

    statuses = (each for each in connection_statuses(survey) if each.state != "missing" or each.problems)
    return sorted(statuses, key=lambda each: each.connection)


def connections_json(survey: Survey) -> list[dict[str, object]]:
    return [
        {
            **each.to_json(),
            "inherits": each.connection.main if each.connection.mode is Mode.INHERITED else None,
            "workspace": each.connection.anchor if each.connection.agent == OPENCLAW else None,
            "relink_due": each.due,
        }
        for each in _shown(survey)
    ]


def state_label(status: "ConnectionStatus") -> Piece:
    """Return the connection's state for a table, styled as a warning if the user must act."""
    if status.state != "connected":
        return status.state, Style.WARN
    return ("relink due", Style.WARN) if status.due else status.state


def connection_rows(survey: Survey) -> list[tuple[Piece, ...]]:
    """Return a row for each connection: its checkout, agent, state and details."""
    rows: list[tuple[Piece, ...]] = []
    for each in _shown(survey):
        connection = each.connection
        details = []
        if connection.mode is Mode.INHERITED:
            details.append(f"follows {tilde(connection.main)}")
        elif each.wiring:
            details.append(f"as {each.wiring.identity}")
        if connection.agent == OPENCLAW:
            details.append(f"in {tilde(connection.anchor)}")
        rows.append((tilde(connection.top), connection.agent, state_label(each), " ".join(details)))
    return rows
