"""`skilld workspace health`."""

import argparse

from skilld.actions.workspace.checkouts import checkout_around
from skilld.actions.workspace.health import AgentHealth, Health, examine
from skilld.cli import output
from skilld.cli.common import open_store, survey_now
from skilld.cli.connections import state_piece
from skilld.cli.workspace import add_checkout, print_problems
from skilld.config.connections import Mode
from skilld.lines import Piece
from skilld.problems import any_error, problems_json
from skilld.system.paths import tilde
from skilld.text import plural

DESCRIPTION = """Check one checkout: markers, context, links, hooks, and how far behind the trunk it is.
It exits 1 if no agent is connected or the wiring is not what the files say."""
EXAMPLE = "skilld workspace health --no-fetch"


def configure(parser: argparse.ArgumentParser) -> None:
    add_checkout(parser)
    parser.add_argument("--no-fetch", action="store_true", help="go by the last fetch from the origin")


def run(arguments: argparse.Namespace) -> int:
    store = open_store(arguments)
    top = checkout_around(store, arguments.checkout)
    health = examine(store, survey_now(arguments), top, not arguments.no_fetch)
    if arguments.json:
        trunk = {**health.distance._asdict(), "fetched": health.fetched} if health.distance else None
        agents = list(map(_as_json, health.agents))
        output.json(
            {"checkout": top, "agents": agents, "trunk": trunk, "problems": problems_json(health.problems)}
        )
    else:
        output.line(tilde(top), ": ", _trunk(health))
        if health.agents:
            output.columns(
                [("AGENT", "STATE", "MARKER", "CONTEXT", "LINKS"), *map(_row, health.agents)], "  "
            )
        print_problems(health.problems)
    return int(any_error(health.problems))


def _as_json(vitals: AgentHealth) -> dict[str, object]:
    counts = {key: value for key, value in vitals._asdict().items() if key != "standing"}
    return {"agent": vitals.standing.connection.agent, "state": vitals.standing.state, **counts}


def _row(vitals: AgentHealth) -> tuple[Piece, ...]:
    connection = vitals.standing.connection
    marker = "inherited" if connection.mode is Mode.INHERITED else "there" if vitals.marked else "gone"
    links = "unknown" if vitals.wanted is None else f"{vitals.linked} of {vitals.wanted}"
    return connection.agent, state_piece(vitals.standing), marker, vitals.context, links


def _trunk(health: Health) -> str:
    distance = health.distance
    if distance is None or distance.behind is None:
        return "its trunk is unknown"
    if distance.trunk == distance.branch:
        return f"on {distance.branch}, with no origin to compare it with"
    as_of = (
        "" if health.fetched or not (distance.trunk or "").startswith("origin/") else ", as of the last fetch"
    )
    return (
        f"{distance.branch or 'HEAD'} is {plural(distance.behind, 'commit')} behind {distance.trunk}{as_of}"
    )
