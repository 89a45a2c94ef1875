"""`skilld workspace health`: checks one checkout's wiring."""

import argparse

from skilld.actions.workspace.checkouts import find_team_checkout
from skilld.actions.workspace.health import AgentHealth, Health, check_health
from skilld.cli import output
from skilld.cli.common import open_store, survey_now
from skilld.cli.connections import state_label
from skilld.cli.workspace import add_checkout_argument, print_problems
from skilld.config.connections import Mode
from skilld.lines import Piece
from skilld.problems import any_error, problems_json
from skilld.system.paths import tilde
from skilld.text import plural

DESCRIPTION = """Check one checkout: markers, context, links, hooks, and how far behind the trunk it is.
It exits 1 if no agent is connected or the wiring does not match the checkout's files."""
EXAMPLE = "skilld workspace health --no-fetch"


def configure(parser: argparse.ArgumentParser) -> None:
    add_checkout_argument(parser)
    parser.add_argument("--no-fetch", action="store_true", help="do not fetch from the origin first")


def run(arguments: argparse.Namespace) -> int:
    store = open_store(arguments)
    top = find_team_checkout(store, arguments.checkout)
    health = check_health(store, survey_now(arguments), top, not arguments.no_fetch)
    if arguments.json:
        trunk = {**health.distance._asdict(), "fetched": health.fetched} if health.distance else None
        agents = list(map(_as_json, health.agents))
        output.json(
            {"checkout": top, "agents": agents, "trunk": trunk, "problems": problems_json(health.problems)}
        )
    else:
        output.line(tilde(top), ": ", _describe_distance(health))
        if health.agents:
            output.columns(
                [("AGENT", "STATE", "MARKER", "CONTEXT", "LINKS"), *map(_row, health.agents)], "  "
            )
        print_problems(health.problems)
    return int(any_error(health.problems))


def _as_json(agent: AgentHealth) -> dict[str, object]:
    return {
        "agent": agent.status.connection.agent,
        "state": agent.status.state,
        "marked": agent.marked,
        "context": agent.context,
        "linked": agent.linked,
        "wanted": agent.wanted,
        "pending": agent.pending,
    }


def _row(agent: AgentHealth) -> tuple[Piece, ...]:
    connection = agent.status.connection
    marker = "there" if agent.marked else "gone"
    if connection.mode is Mode.INHERITED:
        marker = "inherited"
    links = "unknown" if agent.wanted is None else f"{agent.linked} of {agent.wanted}"
    return connection.agent, state_label(agent.status), marker, agent.context, links


def _describe_distance(health: Health) -> str:
    distance = health.distance
    if distance is None or distance.behind is None:
        return "its trunk is unknown"
    if distance.trunk == distance.branch:
        return f"on {distance.branch}, with no origin to compare it with"
    text = f"{distance.branch or 'HEAD'} is {plural(distance.behind, 'commit')} behind {distance.trunk}"
    if not health.fetched and (distance.trunk or "").startswith("origin/"):
        text += ", as of the last fetch"
    return text
