"""Asks the placements and the workspaces what they add to a pass. What is not in use is not imported."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from skilld.agents import registry
from skilld.catalog.resolve import Catalog
from skilld.engine.store import Store
from skilld.reconcile.contribution import Contribution
from skilld.reconcile.holds import Holds
from skilld.reconcile.ledger import Ledger
from skilld.reconcile.placement import Placements
from skilld.reconcile.survey import Inputs
from skilld.system import locks
from skilld.system.paths import RealPathCache

if TYPE_CHECKING:
    from skilld.engine.placing import ProjectFolders


def placed_projects(inputs: Inputs) -> Sequence["ProjectFolders"]:
    """Return the projects that have a set, or that slimming has placed a skill in."""
    if not (inputs.machine.project_sets or inputs.policy.placements):
        return ()
    from skilld.engine.placing import find_projects

    return find_projects(inputs)


def from_placements(
    inputs: Inputs,
    catalog: Catalog,
    placements: Placements,
    projects: Sequence["ProjectFolders"],
    holds: Holds,
    ledger: Ledger,
) -> Contribution:
    if not (projects or inputs.policy.placements):
        return Contribution()
    from skilld.engine.placing import contribute

    return contribute(inputs, placements, catalog.effective, projects, holds.sources, ledger.folders())


def home_folders(inputs: Inputs) -> set[str]:
    """Return the real path of every agent's skills folder in the home, whether it is served or not."""
    private = (agent.folders(inputs.environment).private for agent in registry().values())
    return set(map(RealPathCache().real, filter(None, (inputs.environment.common, *private))))


def from_workspaces(inputs: Inputs, store: Store) -> Contribution:
    if not inputs.recorded.connections:
        return Contribution()
    from skilld.workspace.contribute import contribute

    return contribute(
        inputs.recorded.connections,
        home_folders(inputs),
        lambda main: locks.is_held(store.connect_lock(main)),
    )
