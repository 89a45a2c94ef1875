"""Whether one checkout is wired as it should be. It changes nothing in the work tree."""

import os
from collections.abc import Iterator
from typing import NamedTuple

from skilld.actions.workspace.checkouts import concerning, is_marked
from skilld.config.connections import AGENTS, CODEX, Connection, Mode
from skilld.engine.store import Store
from skilld.git.folders import git_dirs
from skilld.problems import Problem, SkilldError, error, in_order, warning
from skilld.reconcile.survey import Survey
from skilld.system.paths import tilde
from skilld.text import join_words, plural, quote
from skilld.workspace import hooks, trunk
from skilld.workspace.agent_files import context_of, marker_of, skills_of
from skilld.workspace.contribute import ConnectionState, ConnectionStatus, connection_statuses

_CODEX_READS = 32 << 10
_FETCH_PATIENCE = 10


class AgentHealth(NamedTuple):
    standing: ConnectionStatus
    marked: bool
    context: str  # `current`, `stale`, `conflict` or `unknown`
    linked: int | None
    wanted: int | None
    pending: int


class Health(NamedTuple):
    agents: list[AgentHealth]
    distance: trunk.Distance | None
    fetched: bool
    problems: tuple[Problem, ...]


def vitals(survey: Survey, standing: ConnectionStatus) -> AgentHealth:
    connection, placement = standing.connection, standing.placement
    marked, folder = os.path.lexists(marker_of(connection)), skills_of(connection)
    if standing.state is not ConnectionState.CONNECTED:
        return AgentHealth(standing, marked, "unknown", None, None, 0)
    changes = [change for change in survey.plan.changes if change.folder.real == folder]
    unmade = {*survey.plan.blocked.get(folder, ()), *(change.name for change in changes)}
    context = (
        "conflict"
        if placement.problems
        else "stale"
        if placement.rewrites or placement.connectors
        else "current"
    )
    linked = sum(source.link not in unmade for source in standing.links)
    files = {change.path for change in placement.rewrites}
    pending = sum(path in files or os.path.dirname(path) == folder for path in survey.pending)
    return AgentHealth(standing, marked, context, linked, len(standing.links), pending)


def examine(store: Store, survey: Survey, top: str, fetch: bool) -> Health:
    agents = [
        vitals(survey, standing) for standing in connection_statuses(survey) if standing.connection.top == top
    ]
    problems = concerning(survey.problems, [each.standing.connection for each in agents])
    problems += _faults(store, top, agents)
    if not git_dirs(top):
        return Health(agents, None, False, survey.with_dismissals(in_order(problems)))
    if fetched := fetch and trunk.ask(top, "config", "remote.origin.url") is not None:
        try:
            trunk.online(
                top, "fetch", "--quiet", "--no-recurse-submodules", "origin", patience=_FETCH_PATIENCE
            )
        except SkilldError as failure:
            fetched = False
            problems.append(warning("fetch-failed", top, failure.problem.message, failure.problem.remedy))
    distance = trunk.distance(top)
    if distance.behind and distance.trunk == f"origin/{distance.branch}":
        message = f"{distance.branch} is {plural(distance.behind, 'commit')} behind {distance.trunk}."
        problems.append(
            warning("behind", top, message, f"Catch up:  git -C {quote(tilde(top))} pull --ff-only")
        )
    return Health(agents, distance, fetched, survey.with_dismissals(in_order(problems)))


def _faults(store: Store, top: str, agents: list[AgentHealth]) -> Iterator[Problem]:
    there = f"-C {quote(tilde(top))}"
    known = {each.standing.connection.agent: each.standing for each in agents}
    if unknown := [agent for agent in AGENTS if agent not in known and is_marked(store, top, agent)]:
        message = f"{tilde(top)} has the marker of {join_words(unknown)}, but skilld does not keep it wired."
        yield error("not-connected", top, message, f"Hand it over:  skilld connect --relink {there}")
    elif all(each.state in (ConnectionState.UNMARKED, ConnectionState.LEAVING) for each in known.values()):
        yield error(
            "not-connected",
            top,
            f"No agent is connected to {tilde(top)}.",
            f"Run:  skilld connect AGENT {there}",
        )
    if pending := sum(each.pending for each in agents):
        message = f"{tilde(top)} is {plural(pending, 'change')} away from what its files say."
        yield error("pending", top, message, "Make them:  skilld sync")
    live = [each.connection for each in known.values() if each.state is ConnectionState.CONNECTED]
    if any(each.mode is Mode.OWN for each in live) and git_dirs(top) and not hooks.are_installed(top):
        message = f"Some of the git hooks of {tilde(top)} do not relink, so only the daemon keeps it right."
        yield warning("hooks-missing", top, message, f"Write them again:  skilld connect --relink {there}")
    yield from (problem for each in live for problem in too_long(each))


def too_long(connection: Connection) -> Iterator[Problem]:
    """No problem of a pass, as Codex's own limit may have been raised."""
    context = context_of(connection)
    if (
        connection.agent == CODEX
        and os.path.isfile(context)
        and (size := os.path.getsize(context)) > _CODEX_READS
    ):
        message = (
            f"{tilde(context)} has {size:,} bytes, and by default Codex reads the first {_CODEX_READS:,}."
        )
        yield warning(
            "context-too-long", context, message, "Raise project_doc_max_bytes in Codex's config.toml."
        )
