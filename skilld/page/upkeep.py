"""Prepares the changes that touch no skill's files: the links, the service, suggestions and checkouts."""

from collections.abc import Iterable

from skilld.agents import title
from skilld.base.paths import tilde
from skilld.base.problems import Problem, Remedy, SkilldError, tally, undismissed
from skilld.base.requests import (
    Command,
    Connect,
    ControlService,
    Disconnect,
    Fit,
    SwitchSuggestions,
    Sync,
    UseSets,
)
from skilld.base.text import join_words, plural
from skilld.choices.sets import use_sets
from skilld.config.machine import Connection
from skilld.daemon.service import Service
from skilld.links.describe import change_groups
from skilld.links.inputs import load_inputs
from skilld.links.passes import Outcome
from skilld.links.store import Store
from skilld.links.surveying import take_survey
from skilld.operations.committing import commit
from skilld.operations.operation import LibraryContext, Operation
from skilld.operations.suggesting import switch_suggestions
from skilld.operations.syncing import record_skills, sync
from skilld.page.agents import plain_lines
from skilld.page.choices import Prepared, Result, surprises
from skilld.slim.fit import fit
from skilld.suggest.hooks import steps_left
from skilld.workspace.connect import connect, connect_summary
from skilld.workspace.connections import require_team_checkout
from skilld.workspace.disconnect import disconnect, disconnect_summary
from skilld.workspace.runs import problems_in

_FORCED = (
    "This replaces or removes links that skilld did not make, "
    "and it goes on even if a folder of skills, the config or the policy is missing."
)


def prepare_sync(store: Store, request: Sync) -> Prepared:
    force = request.force
    preview = sync(store, force=force, dry_run=True)
    headline = f"Check every link, and make {_changes(preview)}."
    changes = plain_lines(change_groups(preview.changes, preview.rewrites))

    def carry_out() -> Result:
        outcome = record_skills(store, sync(store, force=force, dry_run=False))
        still_open = tally(outcome.problems)
        warnings = [f"Still open: {join_words(still_open)}."] if still_open else []
        return Result(f"Made {_changes(outcome)}.", warnings)

    proposal = Operation(
        "sync --force" if force else "sync", lines=(headline, *(f"  {each}" for each in changes))
    )
    return Prepared(proposal, carry_out, (_FORCED,) if force else (), is_final=force)


def _changes(outcome: Outcome) -> str:
    count = len(outcome.changes) + len(outcome.rewrites)
    return plural(count, "change") if count else "no change"


def prepare_service(store: Store) -> Prepared:
    """Prepare to start the daemon as a service, which is installed first if need be."""
    service = Service(store)
    file = tilde(service.platform.file)

    def restart() -> Result:
        return Result(f"The daemon is running, pid {service.start(restart=True)}.")

    def install() -> Result:
        return Result(f"The daemon is running, pid {service.install().pid}.", service.platform.caveats())

    if service.is_installed:
        return Prepared(Operation("service restart", lines=(f"Start the service in {file} anew.",)), restart)
    lines = (
        f"Install the daemon as a service of {service.platform.name}, and start it.",
        f"  Write {file}, so that the daemon starts whenever you log in.",
        f"  To remove it later:  {ControlService('uninstall')}",
    )
    return Prepared(Operation("service install", lines=lines), install)


def prepare_suggestions(store: Store, context: LibraryContext, request: SwitchSuggestions) -> Prepared:
    operation = switch_suggestions(context, request)
    return _prepared(store, operation, f"Suggestions are {request.state}.", request.state == "on")


def prepare_fit(store: Store, request: Fit) -> Prepared:
    operation = fit(store, take_survey(load_inputs(store), store), request)
    return _prepared(store, operation, f"Put {plural(len(operation.names), 'skill')} on demand.")


def _prepared(store: Store, operation: Operation, summary: str, adds_hooks: bool = False) -> Prepared:
    def carry_out() -> Result:
        done = commit(store, operation)
        steps = steps_left(done.outcome.survey.inputs) if adds_hooks else ()
        return Result(summary, [*surprises(done.outcome, done.problems_before, ()), *steps])

    return Prepared(operation, carry_out if operation.changes_something else None, operation.warnings)


def prepare_connect(store: Store, request: Connect) -> Prepared:
    """Prepare to connect or relink one agent, in a checkout that it is connected to already."""
    connection, *_ = _connections(store, request.folder, request.agent)
    top, agent, is_relink = require_team_checkout(connection.top), connection.agent, request.relink

    def carry_out() -> Result:
        runs, problems = connect(store, Connect(agent, relink=is_relink, folder=top))
        sentences = [each for run in runs for each in (connect_summary(run), *run.notes)]
        return Result(" ".join(sentences) or f"{tilde(top)} has no marker of {agent}.", _messages(problems))

    lines = (
        f"Wire {title(agent)} to {tilde(top)} again.",
        "  This fetches the checkout's external skills, and runs the scripts of its scopes.",
    )
    return Prepared(Operation("connect", lines=lines), carry_out, is_final=not is_relink)


def prepare_disconnect(store: Store, request: Disconnect) -> Prepared:
    """Prepare to disconnect one agent from a checkout, or all if none is named."""
    agent = request.agent or None
    connections = _connections(store, request.folder, agent)
    top = connections[0].top
    what = f"{join_words(title(each.agent) for each in connections)} from {tilde(top)}"

    def carry_out() -> Result:
        runs, _ = disconnect(store, top, agent)
        return Result(" ".join(map(disconnect_summary, runs)), _messages(problems_in(runs)))

    lines = (
        f"Disconnect {what}.",
        "  The marker, the links, the generated files and the jobs go. Fetched skills go to the trash.",
    )
    return Prepared(Operation("disconnect", lines=lines), carry_out, is_final=True)


def prepare_forgetting_project(store: Store, folder: str) -> Prepared:
    project_sets = store.this_machine().project_sets
    project = next((path for path in project_sets if tilde(path) == folder), None)
    if project is None:
        raise SkilldError("changed-meanwhile", folder, f"No set is linked into {folder}.", "Reload the page.")

    def carry_out() -> Result:
        change = use_sets(store, UseSets(none=True, project=True, folder=project))
        return Result(f"Forgot the project {folder}.", surprises(change.outcome, change.problems_before, ()))

    lines = (f"Stop linking {join_words(project_sets[project])} into {folder}. The sets themselves stay.",)
    return Prepared(Operation("set use --none --project", lines=lines), carry_out)


def _connections(store: Store, folder: str, agent: str | None) -> list[Connection]:
    """Return the checkout's connections, or raise. So the page never runs the scripts of a new checkout."""
    connections = [
        each for each in store.connected() if tilde(each.top) == folder and agent in (None, each.agent)
    ]
    if not connections:
        message = f"{folder} is not connected to {agent or 'any agent'}."
        raise SkilldError(
            "not-connected", folder, message, Remedy("Connect it in a terminal", Command("connect"))
        )
    return connections


def _messages(problems: Iterable[Problem]) -> list[str]:
    return [problem.message for problem in undismissed(problems)]
