"""`eject`: leaves skilld, so that the agents keep every skill without it."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

from skilld.actions import hook
from skilld.actions.library import open_library
from skilld.actions.operations import commit, note_final_change
from skilld.actions.service.control import Service, refuse_other_daemon
from skilld.engine.inputs import load_inputs
from skilld.engine.store import Store
from skilld.git import excludes
from skilld.git.folders import other_home_refusal
from skilld.library import ejecting
from skilld.library.operation import Operation
from skilld.problems import SkilldError
from skilld.reconcile.survey import Inputs
from skilld.system.files import make_private_folder
from skilld.system.paths import tilde, within
from skilld.workspace import hooks as relink_hooks


class EjectPlan(NamedTuple):
    copies: Operation  # replaces the links into skilld's own folders with real copies
    service: Service | None  # None if none is installed
    hooked: list[str]  # the checkouts with the commit hook
    connected: list[str]  # the checkouts with relink hooks
    exclude_files: dict[str, str]  # those that have a block of skilld's, each with its checkout
    uncovered: list[str]  # the targets whose links stay, and are hidden from git only by those blocks
    own_folders: list[str]  # skilld's own, which the user can delete afterwards

    @property
    def lines(self) -> list[str]:
        """What it will do. Empty if nothing depends on skilld."""
        return [*self.removal_lines, *self.copies.lines]

    @property
    def removal_lines(self) -> list[str]:
        """What it will do that `undo` cannot take back."""
        lines = [f"Remove the service, {tilde(self.service.platform.file)}."] if self.service else []
        lines += (f"Remove the commit hook from {tilde(top)}." for top in self.hooked)
        lines += (f"Remove the relink hooks from {tilde(top)}. Its wiring stays." for top in self.connected)
        lines += (f"Remove skilld's block from {tilde(path)}." for path in self.exclude_files)
        lines += (
            f"  git will then show the links in {tilde(folder)}. Remove them, or keep them out of commits."
            for folder in self.uncovered
        )
        return lines


@contextmanager
def plan_eject(store: Store) -> Iterator[EjectPlan]:
    """Yield what ejecting would do. It refuses while a daemon runs that is not the service."""
    service = _installed_service(store)
    refuse_other_daemon(store, service.platform if service else None)
    with open_library(store) as context:
        places, inputs = context.places, context.survey.inputs
        connected = _in_this_home(inputs, {connection.top for connection in store.connected()})
        blocks = excludes.files_with_blocks([*context.survey.routes.folders, *connected])
        exclude_files = {path: top for path, top in blocks.items() if not inputs.other_homes.containing(path)}
        copies = ejecting.eject(context)
        unhidden = exclude_files.keys() - excludes.files_with_blocks(connected)
        yield EjectPlan(
            copies=copies,
            service=service,
            hooked=_in_this_home(inputs, hook.hooked_checkouts(store).load()),
            connected=connected,
            exclude_files=exclude_files,
            uncovered=[
                target
                for target in _targets_that_keep_links(store, copies)
                if not unhidden.isdisjoint(excludes.files_with_blocks([target]))
            ],
            own_folders=list(dict.fromkeys((places.data, places.state, places.cache))),
        )


def _targets_that_keep_links(store: Store, proposal: Operation) -> list[str]:
    """Return the targets that still have a link of skilld's after this proposal."""
    replaced = {step.place for step in proposal.steps}
    return sorted(
        target
        for target, names in store.ledger.load().links.items()
        if any(f"{target}/{name}" not in replaced for name in names)
    )


def _in_this_home(inputs: Inputs, checkouts: Iterable[str]) -> list[str]:
    """Return the checkouts that still exist, and whose hooks are not those of another home."""
    existing = filter(os.path.isdir, checkouts)
    return sorted(top for top in existing if not other_home_refusal(top, inputs.other_homes))


def _installed_service(store: Store) -> Service | None:
    with suppress(SkilldError):  # there is no service manager, and so no service
        service = Service(store)
        return service if service.is_installed else None
    return None


def eject(store: Store, plan: EjectPlan) -> str | None:
    """Carry out the plan. Returns the id of the journal's entry, if any link was replaced."""
    spare = ejecting.free_eject_folder()
    if any(within(step.place, spare) for step in plan.copies.steps):
        make_private_folder(spare)  # like the data folder, whose content it gets
    # The copies come first: if they fail, everything still works as before.
    entry = commit(store, plan.copies, then_pass=False).entry if plan.copies.steps else None
    if plan.service:
        plan.service.uninstall()
    for top in plan.hooked:
        hook.uninstall(load_inputs(store), store, top)
    for top in plan.connected:
        with store.lock():
            relink_hooks.uninstall(top, [])
    with store.lock():
        # A connected checkout's wiring is private to this user, and must never be committed for the team.
        wired = excludes.files_with_blocks(plan.connected)
        for path in excludes.files_with_blocks(plan.exclude_files.values()):
            excludes.drop_blocks(path, keep_patterns=path in wired)
    if plan.lines and not entry:
        note_final_change(store, "eject")
    return entry.id if entry else None
