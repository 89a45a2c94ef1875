"""Works out the state of one connection, and which links and files it should have. It changes nothing."""

import os
from collections.abc import Collection, Sequence
from contextlib import suppress
from enum import StrEnum
from typing import NamedTuple

from skilld.base.paths import real_path, tilde
from skilld.base.problems import Problem, Remedy, RemedyStep, SkilldError, error, system_error, warning
from skilld.base.requests import Connect, Disconnect
from skilld.config.machine import Connection, Mode
from skilld.links.contribution import Content
from skilld.links.rewrite import content_of
from skilld.skills import SKILL_FILE, Source
from skilld.workspace.agent_files import AGENT_FILES, context_path, marker_path, skills_folders
from skilld.workspace.checkout import SCOPE_FILE, Checkout
from skilld.workspace.externals import ExternalChange, external_changes, fetched_skill_at, fetched_skills
from skilld.workspace.setup_steps import SetupSteps, setup_steps_of
from skilld.workspace.skills import Tier
from skilld.workspace.wiring import FilePlan, Wiring, plan_files, source_at, wire


class ConnectionState(StrEnum):
    CONNECTED = "connected"
    HELD = "held"  # something cannot be read, so the last good wiring stays
    UNMARKED = "unmarked"  # the agent's marker is gone
    MISSING = "missing"  # the checkout, or OpenClaw's workspace, is gone
    LEAVING = "leaving"  # it is being disconnected


class ConnectionStatus(NamedTuple):
    """One connection, as a pass finds it."""

    connection: Connection
    state: ConnectionState
    wiring: Wiring | None = None  # None unless it is connected
    links: tuple[Source, ...] = ()  # the skills that should be linked
    file_plan: FilePlan = FilePlan()
    external_changes: tuple[ExternalChange, ...] = ()
    setup: SetupSteps = SetupSteps()
    problems: tuple[Problem, ...] = ()

    @property
    def due(self) -> list[str]:
        """The work that is waiting for a relink, as phrases like "fetch pdf.lead"."""
        if self.wiring is None or self.connection.mode is not Mode.OWN:
            return []
        due = []
        if self.file_plan.connector_files:
            due.append("replace the files of the checkout's own connector")
        due += map(str, self.external_changes)
        due += self.setup.due(self.connection)
        return due

    def to_json(self) -> dict[str, object]:
        return {
            "checkout": self.connection.top,
            "agent": self.connection.agent,
            "state": self.state,
            "scopes": [scope.name for scope in self.wiring.chain] if self.wiring else None,
        }


def read_status(
    checkout: Checkout,
    connection: Connection,
    home_folders: Collection[str],
    earlier: Sequence[ConnectionStatus],
) -> ConnectionStatus:
    """Return the connection's status. A worktree looks for its main checkout's status in `earlier`.

    It never raises. Any failure makes this connection `held`, so that it does not block the others.
    """
    try:
        if idle := _status_without_wiring(checkout, connection):
            return idle
        refuse_shared_skills_folder(connection, home_folders)
        if connection.mode is Mode.INHERITED:
            return _inherited_status(checkout, connection, earlier)
        return _connected_status(checkout, connection)
    except SkilldError as failure:
        problem = failure.problem
    except OSError as failure:
        problem = system_error(failure).problem
    except Exception as crash:
        message = f"Reading {tilde(connection.top)} failed with {type(crash).__name__}, a fault in skilld."
        problem = error("internal-error", connection.top, message, "Please report it.")
    return ConnectionStatus(connection, ConnectionState.HELD, problems=(problem,))


def _status_without_wiring(checkout: Checkout, connection: Connection) -> ConnectionStatus | None:
    """Return the status of a connection that is leaving, missing or unmarked, and else None."""
    has_marker = os.path.lexists(checkout.watch(marker_path(connection)))
    if connection.mode is Mode.LEAVING:
        return _leaving_status(checkout, connection)
    if missing := _missing_status(checkout, connection):
        return missing
    # A generated marker is one of the links that a worktree inherits.
    inherits_marker = connection.mode is Mode.INHERITED and AGENT_FILES[connection.agent].has_generated_marker
    if (connection.mode is Mode.OWN or inherits_marker) and not has_marker:
        return ConnectionStatus(
            connection, ConnectionState.UNMARKED, problems=(_unwired_warning(connection),)
        )
    return None


def _leaving_status(checkout: Checkout, connection: Connection) -> ConnectionStatus:
    """Plan to remove the generated files and fetched skills, unless their folder is gone or is a symlink."""
    folder = os.path.dirname(context_path(connection))
    if not os.path.isdir(folder) or real_path(folder) != folder:
        return ConnectionStatus(connection, ConnectionState.LEAVING)
    removals = tuple(external_changes((), connection, fetched_skills(checkout, connection)))
    file_plan = plan_files(connection, {})
    return ConnectionStatus(
        connection, ConnectionState.LEAVING, file_plan=file_plan, external_changes=removals
    )


def _connected_status(checkout: Checkout, connection: Connection) -> ConnectionStatus:
    wiring = wire(checkout, connection)
    file_plan = plan_files(connection, wiring.texts)
    if connection.mode is Mode.OWN:
        # The marker was there a moment ago. If it has been deleted since, a pass must not create it again.
        marker = marker_path(connection)
        kept = (each for each in file_plan.rewrites if each.old is not None or each.path != marker)
        file_plan = file_plan._replace(rewrites=tuple(kept))
    setup = setup_steps_of(checkout, connection, wiring, _context_after_pass(connection, file_plan))
    return ConnectionStatus(
        connection=connection,
        state=ConnectionState.CONNECTED,
        wiring=wiring,
        links=wiring.links,
        file_plan=file_plan,
        external_changes=tuple(
            external_changes(wiring.skills, connection, fetched_skills(checkout, connection))
        ),
        setup=setup,
        problems=(*wiring.problems, *file_plan.problems, *setup.problems),
    )


def _context_after_pass(connection: Connection, file_plan: FilePlan) -> Content:
    """Return what the file that the agent loads will hold once the plan is applied."""
    path = context_path(connection)
    context = next((each.new for each in file_plan.rewrites if each.path == path), None)
    with suppress(OSError):
        context = context or content_of(path)
    return context


def _unwired_warning(connection: Connection) -> Problem:
    marker, top, agent = marker_path(connection), tilde(connection.top), connection.agent
    message = (
        f"The marker {tilde(marker)} is gone, as after `git clean -x` or `git stash -a`, "
        f"so {top} is no longer kept wired for {agent}."
    )
    remedy = Remedy("Wire it again", Connect(agent, folder=top), "Or leave it", Disconnect(agent, top))
    return warning("workspace-unwired", marker, message, remedy, drift=True)


def _missing_status(checkout: Checkout, connection: Connection) -> ConnectionStatus | None:
    """Return a `missing` status if the checkout, its AGENTS.md or the anchor is gone, and else None."""
    top, main = connection.top, connection.main
    scope_file = checkout.watch(f"{top}/{SCOPE_FILE}")
    if os.path.isfile(scope_file) and os.path.isdir(checkout.watch(connection.anchor)):
        main_has_moved = connection.mode is Mode.INHERITED and checkout.main != main
        return ConnectionStatus(connection, ConnectionState.MISSING) if main_has_moved else None
    if main != top and os.path.isdir(main) and not os.path.isdir(top):
        # It is normal to remove a worktree, so there is no warning.
        return ConnectionStatus(connection, ConnectionState.MISSING)
    gone = next(path for path in (top, connection.anchor, scope_file) if not os.path.isdir(path))
    message = f"{tilde(gone)} is gone, so what skilld wired for it stays as it is."
    leave = Disconnect(folder=tilde(top))
    remedy = Remedy(
        "Bring it back.",
        RemedyStep("If it is gone for good", leave, button="If it is gone for good, disconnect it"),
    )
    problem = warning("workspace-missing", gone, message, remedy, drift=True)
    return ConnectionStatus(connection, ConnectionState.MISSING, problems=(problem,))


def refuse_shared_skills_folder(connection: Connection, home_folders: Collection[str]) -> None:
    """Raise if the agent's skills folder is a home target or is reached by a symlink.

    Another agent, or another project, could then read this checkout's skills.
    """
    skills, _ = folders = skills_folders(connection)
    reals = zip(folders, map(real_path, folders), strict=True)
    causes = [f"{tilde(path)} leads to {tilde(real)} by a symlink" for path, real in reals if real != path]
    if skills in home_folders:
        causes.append(f"{tilde(skills)} is a home target")
    if causes:
        message = f"{causes[0]}, so this agent's skills would be seen elsewhere."
        raise SkilldError("shared-folder", skills, message, "Make it a real folder of its own.")


def _inherited_status(
    checkout: Checkout, connection: Connection, earlier: Sequence[ConnectionStatus]
) -> ConnectionStatus:
    """Return the status of a worktree that follows its main checkout.

    It gets the same skills as the main checkout, because it reads that checkout's context. Where the
    worktree has its own copy of a skill, the link leads to that copy.
    """
    main_key = (connection.main, connection.agent, connection.main)
    main = next((status for status in earlier if status.connection.key == main_key), None)
    if main is None or main.wiring is None:
        return ConnectionStatus(connection, main.state if main else ConnectionState.UNMARKED)
    links = []
    for skill in main.wiring.skills:
        own_copy = connection.top + skill.folder.removeprefix(connection.main)
        if skill.tier is not Tier.ALWAYS or (skill.git_upstream and fetched_skill_at(own_copy)):
            continue
        if not skill.git_upstream and checkout.contains(f"{own_copy}/{SKILL_FILE}"):
            links.append(source_at(skill, own_copy, connection.top, checkout))
        elif any(link.path == skill.folder for link in main.links) or fetched_skill_at(skill.folder):
            links.append(source_at(skill, skill.folder, connection.main, checkout))
    return ConnectionStatus(
        connection=connection,
        state=ConnectionState.CONNECTED,
        wiring=main.wiring,
        links=tuple(links),
        file_plan=plan_files(connection, {}),
    )
