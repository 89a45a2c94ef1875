"""Checks whether one checkout is wired as it should be. It changes nothing in the work tree."""

import argparse
import os
from collections.abc import Iterator
from typing import NamedTuple

from skilld.agents import registry
from skilld.base.git.commands import git_output
from skilld.base.git.folders import git_dirs
from skilld.base.lines import Piece
from skilld.base.paths import tilde
from skilld.base.problems import (
    Problem,
    Remedy,
    Shell,
    SkilldError,
    any_error,
    error,
    in_order,
    problems_json,
    warning,
)
from skilld.base.requests import Connect, Sync
from skilld.base.text import join_words, plural, quote
from skilld.config.machine import AGENTS, Connection, Mode
from skilld.links.store import Store
from skilld.links.survey import Survey
from skilld.terminal import output
from skilld.terminal.arguments import Subcommand, open_store, survey_now
from skilld.workspace import hooks, syncing
from skilld.workspace.agent_files import context_path, marker_path, skills_folder
from skilld.workspace.connections import find_team_checkout, has_marker, problems_about
from skilld.workspace.contribute import connection_statuses
from skilld.workspace.describe import state_label
from skilld.workspace.status import ConnectionState, ConnectionStatus
from skilld.workspace.terminal import add_checkout_argument, print_problems
from skilld.workspace.wiring import FilePlan

_FETCH_TIMEOUT = 10


class AgentHealth(NamedTuple):
    """How well one agent's wiring matches the checkout."""

    status: ConnectionStatus
    marked: bool
    context: str  # `current`, `stale`, `conflict` or `unknown`
    linked: int | None  # how many of the wanted links are right; None if that is unknown
    wanted: int | None
    pending: int  # how many changes the next pass would make


class Health(NamedTuple):
    """The result of `workspace health`."""

    agents: list[AgentHealth]
    distance: syncing.Distance | None  # None outside git
    fetched: bool  # whether the distance is from a fetch made just now
    problems: tuple[Problem, ...]


def agent_health(survey: Survey, status: ConnectionStatus) -> AgentHealth:
    connection, file_plan = status.connection, status.file_plan
    marked, folder = os.path.lexists(marker_path(connection)), skills_folder(connection)
    if status.state is not ConnectionState.CONNECTED:
        return AgentHealth(
            status=status, marked=marked, context="unknown", linked=None, wanted=None, pending=0
        )
    changes = [change for change in survey.plan.changes if change.folder.real == folder]
    unmade = {*survey.plan.blocked.get(folder, ()), *(change.name for change in changes)}
    linked = sum(source.link not in unmade for source in status.links)
    files = {change.path for change in file_plan.rewrites}
    pending = sum(path in files or os.path.dirname(path) == folder for path in survey.pending)
    return AgentHealth(
        status=status,
        marked=marked,
        context=_context_state(file_plan),
        linked=linked,
        wanted=len(status.links),
        pending=pending,
    )


def _context_state(file_plan: FilePlan) -> str:
    if file_plan.problems:
        return "conflict"
    return "stale" if file_plan.rewrites or file_plan.connector_files else "current"


def check_health(store: Store, survey: Survey, top: str, fetch: bool) -> Health:
    """Return the checkout's health. With `fetch`, ask its origin first for new commits."""
    agents = [
        agent_health(survey, status) for status in connection_statuses(survey) if status.connection.top == top
    ]
    problems = problems_about(survey.problems, [each.status.connection for each in agents])
    problems += _wiring_problems(store, top, agents)
    if not git_dirs(top):
        return Health(agents, None, False, survey.with_dismissals(in_order(problems)))
    fetched = fetch and git_output(top, "config", "remote.origin.url") is not None
    if fetched:
        try:
            syncing.fetch_origin(top, _FETCH_TIMEOUT)
        except SkilldError as failure:
            fetched = False
            problems.append(warning("fetch-failed", top, failure.problem.message, failure.problem.remedy))
    distance = syncing.distance(top)
    if distance.behind and distance.trunk == f"origin/{distance.branch}":
        message = f"{distance.branch} is {plural(distance.behind, 'commit')} behind {distance.trunk}."
        problems.append(
            warning(
                "behind",
                top,
                message,
                Remedy("Catch up", Shell(f"git -C {quote(tilde(top))} pull --ff-only")),
            )
        )
    return Health(agents, distance, fetched, survey.with_dismissals(in_order(problems)))


def _wiring_problems(store: Store, top: str, agents: list[AgentHealth]) -> Iterator[Problem]:
    """Yield the problems that a pass does not report: no connection, pending changes and missing hooks."""
    relink = Connect(relink=True, folder=tilde(top))
    known = {each.status.connection.agent: each.status for each in agents}
    if unknown := [agent for agent in AGENTS if agent not in known and has_marker(store, top, agent)]:
        message = f"{tilde(top)} has the marker of {join_words(unknown)}, but skilld does not keep it wired."
        yield error("not-connected", top, message, Remedy("Connect it", relink))
    elif all(each.state in (ConnectionState.UNMARKED, ConnectionState.LEAVING) for each in known.values()):
        yield error(
            "not-connected",
            top,
            f"No agent is connected to {tilde(top)}.",
            Remedy("Run", Connect("AGENT", folder=tilde(top))),
        )
    if pending := sum(each.pending for each in agents):
        message = f"{tilde(top)} needs {plural(pending, 'change')} to match its files."
        yield error("pending", top, message, Remedy("Make them", Sync()))
    live = [each.connection for each in known.values() if each.state is ConnectionState.CONNECTED]
    if any(each.mode is Mode.OWN for each in live) and git_dirs(top) and not hooks.are_installed(top):
        message = f"Some of the git hooks of {tilde(top)} do not relink, so only the daemon keeps it right."
        yield warning("hooks-missing", top, message, Remedy("Write them again", relink))
    yield from (problem for each in live for problem in context_size_problems(each))


def context_size_problems(connection: Connection) -> Iterator[Problem]:
    """Yield a warning if the context is longer than the agent reads by default.

    A pass does not report this, because the user may have raised the agent's limit.
    """
    agent, context = registry()[connection.agent], context_path(connection)
    if agent.quirks.instruction_limit is None or not os.path.isfile(context):
        return
    most, setting = agent.quirks.instruction_limit
    if (size := os.path.getsize(context)) > most:
        message = (
            f"{tilde(context)} has {size:,} bytes, and by default {agent.title} reads the first {most:,}."
        )
        yield warning("context-too-long", context, message, f"Raise {setting}.")


def _configure_health(parser: argparse.ArgumentParser) -> None:
    add_checkout_argument(parser)
    parser.add_argument("--no-fetch", action="store_true", help="do not fetch from the origin first")


def _run_health(arguments: argparse.Namespace) -> int:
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


HEALTH_COMMAND = Subcommand(
    description="""Check one checkout: markers, context, links, hooks, and how far behind the trunk it is.
It exits 1 if no agent is connected or the wiring does not match the checkout's files.""",
    example="skilld workspace health --no-fetch",
    configure=_configure_health,
    run=_run_health,
)
