"""Asks the sets, slimming and the workspaces what they add to a pass. What is not in use is not imported."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from skilld.agents import registry
from skilld.catalog import Source
from skilld.catalog.selectors import Selectable
from skilld.engine.store import Store
from skilld.reconcile.contribution import Contribution
from skilld.reconcile.holds import Holds
from skilld.reconcile.ledger import Ledger
from skilld.reconcile.survey import Inputs
from skilld.system import locks
from skilld.system.paths import RealPathCache

if TYPE_CHECKING:
    from skilld.engine.set_links import ProjectCheckouts


def set_projects(inputs: Inputs) -> Sequence["ProjectCheckouts"]:
    if not inputs.machine.project_sets:
        return ()
    from skilld.engine.set_links import projects_with_sets

    return projects_with_sets(inputs)


def project_folders(inputs: Inputs, with_sets: Sequence["ProjectCheckouts"]) -> set[str]:
    """Return the skills folders of the projects that have a set, or that slimming has placed a skill in."""
    if not (inputs.policy.placements or with_sets):
        return set()
    from skilld.slim.placing import linkable_folders

    projects = {project for placement in inputs.policy.placements.values() for project in placement.projects}
    projects.update(checkout for project in with_sets for checkout in project.checkouts)
    return {folder for project in projects for folder in linkable_folders(project, inputs.agents)}


def from_sets(inputs: Inputs, selectable: Selectable, projects: Sequence["ProjectCheckouts"]) -> Contribution:
    if inputs.machine.sets is None and not (projects or inputs.config.skills_for_other_hosts):
        return Contribution()
    from skilld.engine.set_links import contribute

    return contribute(inputs, selectable, projects)


def from_placements(inputs: Inputs, sources: Iterable[Source], holds: Holds, ledger: Ledger) -> Contribution:
    if not inputs.policy.placements:
        return Contribution()
    from skilld.slim.placing import contribute

    generated, filters = inputs.places.generated, inputs.config.filters
    return contribute(
        inputs.policy, sources, inputs.agents, filters, generated, holds.sources, ledger.folders()
    )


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
