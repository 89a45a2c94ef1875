"""Checks whether one checkout is wired as it should be. It changes nothing in the work tree."""

import os
from collections.abc import Iterator
from typing import NamedTuple

from skilld.actions.workspace.connections import has_marker, problems_about
from skilld.agents import registry
from skilld.config.connections import AGENTS, Connection, Mode
from skilld.engine.store import Store
from skilld.git.commands import git_output
from skilld.git.folders import git_dirs
from skilld.problems import Problem, Remedy, Shell, SkilldError, error, in_order, warning
from skilld.reconcile.survey import Survey
from skilld.requests import Connect, Sync
from skilld.system.paths import tilde
from skilld.text import join_words, plural, quote
from skilld.workspace import hooks, trunk
from skilld.workspace.agent_files import context_path, marker_path, skills_folder
from skilld.workspace.contribute import connection_statuses
from skilld.workspace.file_plan import FilePlan
from skilld.workspace.status import ConnectionState, ConnectionStatus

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
    distance: trunk.Distance | None  # None outside git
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
            trunk.fetch_origin(top, _FETCH_TIMEOUT)
        except SkilldError as failure:
            fetched = False
            problems.append(warning("fetch-failed", top, failure.problem.message, failure.problem.remedy))
    distance = trunk.distance(top)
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
