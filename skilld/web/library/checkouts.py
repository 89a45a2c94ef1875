"""Prepares the remedies for a team checkout or a project: connecting again, disconnecting, and forgetting."""

from collections.abc import Iterable
from contextlib import nullcontext

from skilld.actions.sets import use_sets_in_project
from skilld.actions.workspace.checkouts import require_team_checkout
from skilld.actions.workspace.connect import ConnectRequest, connect
from skilld.actions.workspace.disconnect import disconnect
from skilld.actions.workspace.run import problems_in
from skilld.agents import title
from skilld.config.connections import Connection
from skilld.engine.store import Store
from skilld.library.operation import Operation
from skilld.problems import Problem, SkilldError, any_error, undismissed
from skilld.system.paths import tilde
from skilld.text import join_words, quote
from skilld.web.library.preparing import Prepared
from skilld.web.library.results import Result, surprises
from skilld.web.server import Fields
from skilld.workspace.checkout import Checkout
from skilld.workspace.identity import read_settings_file


def prepare_connect(store: Store, fields: Fields) -> Prepared:
    """Prepare to connect or relink one agent, in a checkout that it is connected to already."""
    connection, *_ = _connections(store, fields.text("folder"), fields.text("agent"))
    top, agent, is_relink = require_team_checkout(connection.top), connection.agent, fields.flag("relink")

    def carry_out() -> Result:
        result = connect(store, ConnectRequest(top, agent, is_relink=is_relink), lambda _: nullcontext())
        is_wired = result.found_agent and not any_error(result.problems)
        summary = f"{title(agent)} {'is' if is_wired else 'could not be'} wired to {tilde(top)}."
        notes = [note for run in result.runs for note in run.notes]
        return Result(" ".join([summary, *notes]), _messages(result.problems))

    lines = (
        f"Wire {title(agent)} to {tilde(top)} again.",
        "  This fetches the checkout's external skills, and runs the scripts of its scopes.",
    )
    warnings: tuple[str, ...] = ()
    if not is_relink and "connected_scopes" not in read_settings_file(Checkout(top)):
        warnings = (
            "The checkout does not know who you are, so you will be a guest, without your own scopes. "
            f"To name yourself, run `skilld connect {agent} --handle NAME -C {quote(tilde(top))}` instead.",
        )
    return Prepared(Operation("connect", lines=lines), carry_out, warnings, is_final=not is_relink)


def prepare_disconnect(store: Store, fields: Fields) -> Prepared:
    """Prepare to disconnect one agent from a checkout, or all if none is named."""
    agent = fields.optional("agent")
    connections = _connections(store, fields.text("folder"), agent)
    top = connections[0].top
    what = f"{join_words(title(each.agent) for each in connections)} from {tilde(top)}"

    def carry_out() -> Result:
        problems = problems_in(disconnect(store, top, agent).runs)
        verb = "Could not wholly disconnect" if any_error(problems) else "Disconnected"
        return Result(f"{verb} {what}.", _messages(problems))

    lines = (
        f"Disconnect {what}.",
        "  The marker, the links, the generated files and the jobs go. Fetched skills go to the trash.",
    )
    return Prepared(Operation("disconnect", lines=lines), carry_out, is_final=True)


def prepare_forgetting_project(store: Store, fields: Fields) -> Prepared:
    folder, project_sets = fields.text("folder"), store.this_machine().project_sets
    project = next((path for path in project_sets if tilde(path) == folder), None)
    if project is None:
        raise SkilldError("changed-meanwhile", folder, f"No set is linked into {folder}.", "Reload the page.")

    def carry_out() -> Result:
        change = use_sets_in_project(store, project, [])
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
        raise SkilldError("not-connected", folder, message, "Connect it in a terminal:  skilld connect")
    return connections


def _messages(problems: Iterable[Problem]) -> list[str]:
    return [problem.message for problem in undismissed(problems)]
