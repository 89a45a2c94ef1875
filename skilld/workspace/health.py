"""Checks whether one checkout is wired as it should be. It changes nothing in the work tree."""

import argparse
import os
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from skilld.agents import registry
from skilld.base.git.commands import git_output
from skilld.base.git.folders import git_dirs
from skilld.base.lines import Piece
from skilld.base.paths import tilde
from skilld.base.problems import Problem, Remedy, Severity, Shell, SkilldError, error, in_order, warning
from skilld.base.requests import Connect, Sync
from skilld.base.text import join_words, plural, quote
from skilld.config.machine import AGENTS, Connection, Mode
from skilld.links.store import Store
from skilld.links.survey import Survey
from skilld.terminal import output
from skilld.terminal.arguments import Subcommand, open_store, survey_now
from skilld.workspace import hooks, syncing
from skilld.workspace.agent_files import context_path, marker_path, skills_folder
from skilld.workspace.connections import find_team_checkout, has_marker
from skilld.workspace.contribute import connection_statuses
from skilld.workspace.describe import state_label
from skilld.workspace.runs import add_checkout_argument, finish, problems_about
from skilld.workspace.status import ConnectionState, ConnectionStatus

_FETCH_TIMEOUT = 10


class _AgentHealth(NamedTuple):
    """How well one agent's wiring matches the checkout. The fields are the keys in the command's JSON."""

    agent: str
    state: ConnectionState
    marked: bool
    context: str = "unknown"  # or `current`, `stale` or `conflict`
    linked: int | None = None  # how many of the wanted links are right; None if that is unknown
    wanted: int | None = None
    pending: int = 0  # how many changes the next pass would make


def _agent_health(survey: Survey, status: ConnectionStatus) -> _AgentHealth:
    connection, file_plan = status.connection, status.file_plan
    health = _AgentHealth(connection.agent, status.state, marked=os.path.lexists(marker_path(connection)))
    if status.state is not ConnectionState.CONNECTED:
        return health
    folder = skills_folder(connection)
    changed = (change.name for change in survey.plan.changes if change.folder.real == folder)
    unmade = {*survey.plan.blocked.get(folder, ()), *changed}
    files = {change.path for change in file_plan.rewrites}
    freshness = "stale" if files or file_plan.connector_files else "current"
    return health._replace(
        context="conflict" if file_plan.problems else freshness,
        linked=sum(source.link not in unmade for source in status.links),
        wanted=len(status.links),
        pending=sum(path in files or os.path.dirname(path) == folder for path in survey.pending),
    )


def _wiring_problems(
    store: Store, top: str, statuses: Sequence[ConnectionStatus], pending: int
) -> Iterator[Problem]:
    """Yield the problems that a pass does not report: no connection, pending changes and missing hooks."""
    relink = Connect(relink=True, folder=tilde(top))
    known = {each.connection.agent for each in statuses}
    if unknown := [agent for agent in AGENTS if agent not in known and has_marker(store, top, agent)]:
        message = f"{tilde(top)} has the marker of {join_words(unknown)}, but skilld does not keep it wired."
        yield error("not-connected", top, message, Remedy("Connect it", relink))
    elif all(each.state in (ConnectionState.UNMARKED, ConnectionState.LEAVING) for each in statuses):
        remedy = Remedy("Run", Connect("AGENT", folder=tilde(top)))
        yield error("not-connected", top, f"No agent is connected to {tilde(top)}.", remedy)
    if pending:
        message = f"{tilde(top)} needs {plural(pending, 'change')} to match its files."
        yield error("pending", top, message, Remedy("Make them", Sync()))
    live = [each.connection for each in statuses if each.state is ConnectionState.CONNECTED]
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
        message = f"{tilde(context)} has {size:,} bytes, and by default {agent.title} loads {most:,}."
        remedy = f"It is told to read the rest itself. To spare it that, raise {setting}."
        yield warning("context-too-long", context, message, remedy)


def _configure_health(parser: argparse.ArgumentParser) -> None:
    add_checkout_argument(parser)
    parser.add_argument("--no-fetch", action="store_true", help="do not fetch from the origin first")


def _run_health(arguments: argparse.Namespace) -> int:
    store = open_store(arguments)
    top = find_team_checkout(store, arguments.folder)
    survey = survey_now(arguments)
    statuses = [status for status in connection_statuses(survey) if status.connection.top == top]
    agents = [_agent_health(survey, status) for status in statuses]
    problems = problems_about(survey.problems, [status.connection for status in statuses])
    problems += _wiring_problems(store, top, statuses, sum(each.pending for each in agents))
    fetched = False
    if not arguments.no_fetch and git_dirs(top) and git_output(top, "config", "remote.origin.url"):
        try:
            syncing.fetch_origin(top, _FETCH_TIMEOUT)
            fetched = True
        except SkilldError as failure:
            problems.append(failure.problem._replace(severity=Severity.WARNING))
    distance = syncing.distance(top) if git_dirs(top) else None
    if distance and distance.behind and distance.is_on_trunk:
        remedy = Remedy("Catch up", Shell(f"git -C {quote(tilde(top))} pull --ff-only"))
        problems.append(warning("behind", top, f"{_describe(distance, fetched)}.", remedy))
    if not arguments.json:
        output.line(tilde(top), ": ", _describe(distance, fetched))
        if agents:
            heads = ("AGENT", "STATE", "MARKER", "CONTEXT", "LINKS")
            output.columns([heads, *map(_row, statuses, agents)], "  ")
    return finish(
        arguments,
        survey.with_dismissals(in_order(problems)),
        checkout=top,
        agents=[each._asdict() for each in agents],
        trunk=distance and {**distance._asdict(), "fetched": fetched},
    )


def _row(status: ConnectionStatus, health: _AgentHealth) -> tuple[Piece, ...]:
    marker = "there" if health.marked else "gone"
    if status.connection.mode is Mode.INHERITED:
        marker = "inherited"
    links = "unknown" if health.wanted is None else f"{health.linked} of {health.wanted}"
    return health.agent, state_label(status), marker, health.context, links


def _describe(distance: syncing.Distance | None, fetched: bool) -> str:
    if distance is None or distance.behind is None:
        return "its trunk is unknown"
    if distance.trunk == distance.branch:
        return f"on {distance.branch}, with no origin to compare it with"
    text = f"{distance.branch or 'HEAD'} is {plural(distance.behind, 'commit')} behind {distance.trunk}"
    if not fetched and (distance.trunk or "").startswith("origin/"):
        text += ", as of the last fetch"
    return text


HEALTH_COMMAND = Subcommand(
    description="""Check one checkout: markers, context, links, hooks, and how far behind the trunk it is.
It exits 1 if no agent is connected or the wiring does not match the checkout's files.""",
    example="skilld workspace health --no-fetch",
    configure=_configure_health,
    run=_run_health,
)
