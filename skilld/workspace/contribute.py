"""What the connected checkouts add to a pass."""

import os
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from enum import StrEnum
from typing import NamedTuple

from skilld.catalog import SKILL_FILE, Source
from skilld.config.connections import CLAUDE, Connection, Connections, Mode
from skilld.problems import Problem, SkilldError, error, system_error, warning
from skilld.reconcile.contribution import CheckoutFolder, Contribution, join
from skilld.reconcile.rewrite import content_of, is_stranded, leftovers
from skilld.reconcile.survey import Survey
from skilld.system.paths import tilde
from skilld.text import join_words, quote
from skilld.workspace import externals
from skilld.workspace.agent_files import AGENT_FILES, BLOCKS, context_of, marker_of, optional_of, skills_of
from skilld.workspace.checkout import SCOPE_FILE, Checkout
from skilld.workspace.placement import FilePlan, is_ours, plan_files
from skilld.workspace.registry import Tier
from skilld.workspace.setup_steps import SetupSteps, chores_of
from skilld.workspace.wiring import Wiring, source_at, wire


class ConnectionState(StrEnum):
    CONNECTED = "connected"
    HELD = "held"  # something cannot be read, so the last good wiring stays
    UNMARKED = "unmarked"
    MISSING = "missing"
    LEAVING = "leaving"


class ConnectionStatus(NamedTuple):
    """One connection, as a pass finds it."""

    connection: Connection
    state: ConnectionState
    wiring: Wiring | None = None
    links: tuple[Source, ...] = ()
    placement: FilePlan = FilePlan()
    chores: SetupSteps = SetupSteps()
    problems: tuple[Problem, ...] = ()

    @property
    def due(self) -> list[str]:
        """What only a relink can do."""
        if self.wiring is None or self.connection.mode is not Mode.OWN:
            return []
        taken = ["replace the files of the checkout's own connector"] if self.placement.connectors else []
        return [*taken, *map(str, self.wiring.errands), *self.chores.due(self.connection)]


def contribute(
    connections: Connections, home_folders: Collection[str], is_relinking: Callable[[str], bool]
) -> Contribution:
    """Return what the connected checkouts add to a pass, with the status of each as its details.

    `home_folders` are the real paths that a checkout's skills must never reach. `is_relinking` tells
    whether a command is wiring the repository with this main checkout just now.
    """
    checkouts = {top: Checkout(top) for top in {connection.top for connection in connections}}
    standings: list[ConnectionStatus] = []
    # Those that leave come first, as another may be taking their place; worktrees follow their main checkout.
    for connection in sorted(
        connections, key=lambda c: (c.mode is not Mode.LEAVING, c.mode is Mode.INHERITED)
    ):
        standings.append(_guarded(checkouts[connection.top], connection, home_folders, standings))
    parts = [_part(checkouts[standing.connection.top], standing, home_folders) for standing in standings]
    parts += (
        Contribution(watched=frozenset(c.watched), listed=frozenset(c.listed), problems=tuple(c.problems))
        for c in checkouts.values()
    )
    being_fixed = frozenset(
        problem.key
        for each in standings
        for problem in _relink_due(each)
        if is_relinking(each.connection.main)
    )
    one_off = any(connection.mode is Mode.SANDBOX for connection in connections)
    return join([*parts, Contribution(being_fixed=being_fixed, one_off=one_off, details=tuple(standings))])


def connection_statuses(survey: Survey) -> list[ConnectionStatus]:
    """Return how the survey found each connection."""
    return [each for each in survey.contribution.details if isinstance(each, ConnectionStatus)]


def _guarded(
    checkout: Checkout,
    connection: Connection,
    home_folders: Collection[str],
    earlier: Sequence[ConnectionStatus],
) -> ConnectionStatus:
    """Whatever goes wrong in one checkout holds that one, and nothing else."""
    try:
        return _stand(checkout, connection, home_folders, earlier)
    except SkilldError as failure:
        problem = failure.problem
    except OSError as failure:
        problem = system_error(failure).problem
    except Exception as crash:
        message = f"Reading {tilde(connection.top)} failed with {type(crash).__name__}, a fault in skilld."
        problem = error("internal-error", connection.top, message, "Please report it.")
    return ConnectionStatus(connection, ConnectionState.HELD, problems=(problem,))


def _stand(
    checkout: Checkout,
    connection: Connection,
    home_folders: Collection[str],
    earlier: Sequence[ConnectionStatus],
) -> ConnectionStatus:
    marked = os.path.lexists(checkout.watch(marker_of(connection)))
    if connection.mode is Mode.LEAVING:
        here = (
            os.path.isdir(folder := os.path.dirname(context_of(connection)))
            and os.path.realpath(folder) == folder
        )
        return ConnectionStatus(
            connection, ConnectionState.LEAVING, placement=plan_files(connection, {}) if here else FilePlan()
        )
    if missing := _missing(checkout, connection):
        return missing
    # Claude's marker is one of the links that a worktree inherits.
    if not marked and (
        connection.mode is Mode.OWN or (connection.mode, connection.agent) == (Mode.INHERITED, CLAUDE)
    ):
        return ConnectionStatus(connection, ConnectionState.UNMARKED, problems=(_unwired(connection),))
    refuse_detour(connection, home_folders)
    if connection.mode is Mode.INHERITED:
        return _inherit(checkout, connection, earlier)
    wiring = wire(checkout, connection)
    placement = plan_files(connection, wiring.texts)
    if connection.mode is Mode.OWN:  # the marker was there just now; if it has gone since, it stays gone
        kept = (
            each for each in placement.rewrites if each.old is not None or each.path != marker_of(connection)
        )
        placement = placement._replace(rewrites=tuple(kept))
    context = next((each.new for each in placement.rewrites if each.path == context_of(connection)), None)
    with suppress(OSError):
        context = context or content_of(context_of(connection))
    chores = chores_of(checkout, connection, wiring, context)
    problems = (*wiring.problems, *placement.problems, *chores.problems)
    return ConnectionStatus(
        connection, ConnectionState.CONNECTED, wiring, wiring.links, placement, chores, problems
    )


def _unwired(connection: Connection) -> Problem:
    marker, top = marker_of(connection), quote(tilde(connection.top))
    return warning(
        "workspace-unwired",
        marker,
        f"The marker {tilde(marker)} is gone, as after `git clean -x` or `git stash -a`, "
        f"so {tilde(connection.top)} is no longer kept wired for {connection.agent}.",
        f"Wire it again, with --handle if it has forgotten you:  skilld connect {connection.agent} -C {top}"
        f"    Or leave it:  skilld disconnect {connection.agent} -C {top}",
        drift=True,
    )


def _missing(checkout: Checkout, connection: Connection) -> ConnectionStatus | None:
    path = checkout.watch(f"{connection.top}/{SCOPE_FILE}")
    if os.path.isfile(path) and os.path.isdir(checkout.watch(connection.anchor)):
        moved = connection.mode is Mode.INHERITED and checkout.main != connection.main
        return ConnectionStatus(connection, ConnectionState.MISSING) if moved else None
    if (
        connection.main != connection.top
        and os.path.isdir(connection.main)
        and not os.path.isdir(connection.top)
    ):
        return ConnectionStatus(connection, ConnectionState.MISSING)  # worktrees come and go
    path = next(each for each in (connection.top, connection.anchor, path) if not os.path.isdir(each))
    message = f"{tilde(path)} is gone, so what skilld wired for it stays as it is."
    remedy = f"Bring it back. If it is gone for good:  skilld disconnect -C {quote(tilde(connection.top))}"
    problem = warning("workspace-missing", path, message, remedy, drift=True)
    return ConnectionStatus(connection, ConnectionState.MISSING, problems=(problem,))


def _detour(connection: Connection, home_folders: Collection[str]) -> str:
    for folder in (skills_of(connection), optional_of(connection)):
        if (real := os.path.realpath(folder)) != folder:
            return f"{tilde(folder)} leads to {tilde(real)} by a symlink"
    return f"{tilde(skills_of(connection))} is a home target" if skills_of(connection) in home_folders else ""


def refuse_detour(connection: Connection, home_folders: Collection[str]) -> None:
    if fault := _detour(connection, home_folders):
        message = f"{fault}, so this agent's skills would be seen elsewhere."
        raise SkilldError(
            "shared-folder", skills_of(connection), message, "Make it a real folder of its own."
        )


def _inherit(
    checkout: Checkout, connection: Connection, earlier: Sequence[ConnectionStatus]
) -> ConnectionStatus:
    """The main checkout's skills, as its context lists them, in the worktree's own copies if it has them."""
    key = (connection.main, connection.agent, connection.main)
    main = next((standing for standing in earlier if standing.connection.key == key), None)
    if main is None or main.wiring is None:
        return ConnectionStatus(connection, main.state if main else ConnectionState.UNMARKED)
    links = []
    for skill in main.wiring.skills:
        own = connection.top + skill.folder.removeprefix(connection.main)
        if skill.tier is not Tier.ALWAYS or (skill.origin and externals.copy_at(own)):
            continue
        if not skill.origin and checkout.holds(f"{own}/{SKILL_FILE}"):
            links.append(source_at(skill, own, connection.top, checkout))
        elif any(link.path == skill.folder for link in main.links) or externals.copy_at(skill.folder):
            links.append(source_at(skill, skill.folder, connection.main, checkout))
    return ConnectionStatus(
        connection, ConnectionState.CONNECTED, main.wiring, tuple(links), plan_files(connection, {})
    )


def _part(checkout: Checkout, standing: ConnectionStatus, home_folders: Collection[str]) -> Contribution:
    connection = standing.connection
    folder = skills_of(connection)
    files = [f"{connection.anchor}/{name}" for name in AGENT_FILES[connection.agent].files]
    watched = frozenset((*files, optional_of(connection), folder))
    if os.path.realpath(folder) != folder or folder in home_folders:
        return Contribution(watched=watched, problems=standing.problems)
    held = standing.state not in (ConnectionState.CONNECTED, ConnectionState.LEAVING)
    left = [path for parent in {*map(os.path.dirname, files)} for path in leftovers(parent)]
    hidden: dict[str, tuple[str, ...]] = dict.fromkeys(
        (connection.top, connection.anchor, connection.main), ()
    )
    for parent, name in map(os.path.split, _generated(checkout, standing)):
        hidden[parent] = (*hidden.get(parent, ()), name)
    return Contribution(
        links={folder: standing.links},
        claims={
            folder: CheckoutFolder(
                connection.agent, connection.anchor, (connection.top, connection.main), held
            )
        },
        rewrites=standing.placement.rewrites,
        leftovers=tuple(left),
        hidden=hidden,
        watched=watched,
        problems=(*standing.problems, *_relink_due(standing), *map(_stranded, filter(is_stranded, left))),
    )


def _generated(checkout: Checkout, standing: ConnectionStatus) -> Iterator[str]:
    """Only what is skilld's: git overwrites an ignored file without asking."""
    connection = standing.connection
    planned = {change.path: change.new for change in standing.placement.rewrites}
    for name in AGENT_FILES[connection.agent].files:
        path = f"{connection.anchor}/{name}"
        with suppress(OSError):
            content = planned[path] if path in planned else content_of(path)
            if name not in BLOCKS and content is not None and is_ours(connection, name, content):
                yield path
    with suppress(OSError):
        yield from (copy.path for copy in externals.copies(checkout, connection))
    with suppress(OSError):
        if content_of(marker_of(connection)) == b"":
            yield marker_of(connection)


def _relink_due(standing: ConnectionStatus) -> Iterator[Problem]:
    if due := standing.due:
        top, agent = standing.connection.top, standing.connection.agent
        listed = join_words(due if len(due) < 5 else (*due[:3], f"do {len(due) - 3} more things"))
        yield warning(
            "relink-due",
            marker_of(standing.connection),
            f"{tilde(top)} needs a relink for {agent}, to {listed}.",
            f"The daemon never does that. Run:  skilld connect {agent} --relink -C {quote(tilde(top))}",
        )


def _stranded(path: str) -> Problem:
    message = f"{tilde(path)} is yours. It was saved just as a pass replaced that file, and was moved aside."
    return error("stranded", path, message, "Take what you need from it, and delete it.")
