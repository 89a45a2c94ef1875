"""Turns the connected checkouts into the links, files and problems that they add to a pass."""

import os
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress

from skilld.base.paths import real_path, tilde
from skilld.base.problems import Problem, Remedy, RemedyStep, error, warning
from skilld.base.requests import Connect
from skilld.base.text import some_of
from skilld.config.machine import Connections, Mode
from skilld.links.contribution import CheckoutFolder, Contribution, join
from skilld.links.rewrite import content_of, is_stranded, leftovers
from skilld.links.survey import Survey
from skilld.workspace import externals
from skilld.workspace.agent_files import AGENT_FILES, BLOCKS, marker_path, skills_folder, skills_folders
from skilld.workspace.checkout import Checkout
from skilld.workspace.status import ConnectionState, ConnectionStatus, read_status
from skilld.workspace.wiring import is_generated


def contribute(
    connections: Connections, home_folders: Collection[str], is_relinking: Callable[[str], bool]
) -> Contribution:
    """Return what the connected checkouts add to a pass, with the status of each as its details.

    `home_folders` are the real paths that a checkout's skills must never reach. `is_relinking` tells
    whether a command is wiring the repository with this main checkout just now.
    """
    checkouts = {top: Checkout(top) for top in {connection.top for connection in connections}}
    statuses: list[ConnectionStatus] = []
    # Leaving connections come first, because another one may be taking their place.
    # Worktrees come last, because they need the status of their main checkout.
    for connection in sorted(
        connections, key=lambda each: (each.mode is not Mode.LEAVING, each.mode is Mode.INHERITED)
    ):
        statuses.append(read_status(checkouts[connection.top], connection, home_folders, statuses))
    parts = [_contribution_of(checkouts[status.connection.top], status, home_folders) for status in statuses]
    for each in checkouts.values():
        watched, listed = frozenset(each.watched), frozenset(each.listed)
        parts.append(Contribution(watched=watched, listed=listed, problems=tuple(each.problems)))
    being_fixed = frozenset(
        problem.key
        for status in statuses
        for problem in _relink_due(status)
        if is_relinking(status.connection.main)
    )
    one_off = any(connection.mode is Mode.SANDBOX for connection in connections)
    return join([*parts, Contribution(being_fixed=being_fixed, one_off=one_off, details=tuple(statuses))])


def connection_statuses(survey: Survey) -> list[ConnectionStatus]:
    """Return how the survey found each connection."""
    return [each for each in survey.contribution.details if isinstance(each, ConnectionStatus)]


def _contribution_of(
    checkout: Checkout, status: ConnectionStatus, home_folders: Collection[str]
) -> Contribution:
    """Return what one connection adds to a pass. Nothing is changed if its skills folder is shared."""
    connection = status.connection
    folder = skills_folder(connection)
    files = [f"{connection.anchor}/{name}" for name in AGENT_FILES[connection.agent].files]
    watched = frozenset((*files, *skills_folders(connection)))
    if real_path(folder) != folder or folder in home_folders:
        return Contribution(watched=watched, problems=status.problems)
    held = status.state not in (ConnectionState.CONNECTED, ConnectionState.LEAVING)
    left_over = [path for parent in set(map(os.path.dirname, files)) for path in leftovers(parent)]
    stranded = [_stranded_error(path) for path in left_over if is_stranded(path)]
    # A folder with nothing to hide is listed too, so that what was hidden there before is shown again.
    hidden: dict[str, tuple[str, ...]] = dict.fromkeys(
        (connection.top, connection.anchor, connection.main), ()
    )
    for parent, name in map(os.path.split, _paths_to_hide(checkout, status)):
        hidden[parent] = (*hidden.get(parent, ()), name)
    checkout_folder = CheckoutFolder(
        connection.agent, connection.anchor, (connection.top, connection.main), held
    )
    return Contribution(
        links={folder: status.links},
        checkout_folders={folder: checkout_folder},
        rewrites=status.file_plan.rewrites,
        leftovers=tuple(left_over),
        hidden=hidden,
        projects=frozenset((connection.top, connection.anchor)),
        watched=watched,
        problems=(*status.problems, *_relink_due(status), *stranded),
    )


def _paths_to_hide(checkout: Checkout, status: ConnectionStatus) -> Iterator[str]:
    """Yield the generated files, fetched skills and marker that git should ignore.

    The user's own files are never among them, because git overwrites an ignored file without asking.
    """
    connection = status.connection
    planned = {change.path: change.new for change in status.file_plan.rewrites}
    for name in AGENT_FILES[connection.agent].files:
        path = f"{connection.anchor}/{name}"
        with suppress(OSError):
            content = planned[path] if path in planned else content_of(path)
            if name not in BLOCKS and content is not None and is_generated(connection, name, content):
                yield path
    with suppress(OSError):
        yield from (copy.path for copy in externals.fetched_skills(checkout, connection))
    with suppress(OSError):
        if content_of(marker_path(connection)) == b"":
            yield marker_path(connection)


def _relink_due(status: ConnectionStatus) -> Iterator[Problem]:
    """Yield a warning if the connection has work that only a relink does."""
    if due := status.due:
        top, agent = status.connection.top, status.connection.agent
        message = f"{tilde(top)} needs a relink for {agent}, to {some_of(due)}."
        relink = RemedyStep("Run", Connect(agent, relink=True, folder=tilde(top)), button="Relink it")
        remedy = Remedy("The daemon never does that.", relink)
        yield warning("relink-due", marker_path(status.connection), message, remedy)


def _stranded_error(path: str) -> Problem:
    message = f"{tilde(path)} is yours. It was saved just as a pass replaced that file, and was moved aside."
    return error("stranded", path, message, "Take what you need from it, and delete it.")
