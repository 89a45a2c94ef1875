"""Asks slimming and the workspaces what they add to a pass. A home that uses neither imports neither."""

from skilld.agents import registry
from skilld.catalog.resolve import Catalog
from skilld.engine.store import Store
from skilld.reconcile.contribution import Contribution
from skilld.reconcile.holds import Holds
from skilld.reconcile.survey import Inputs
from skilld.system import locks
from skilld.system.paths import RealPathCache


def project_folders(inputs: Inputs) -> set[str]:
    """Return the skills folders of the projects that slimming has placed a skill in."""
    if not inputs.policy.placements:
        return set()
    from skilld.slim import placing

    return placing.project_folders(inputs.policy, inputs.agents)


def from_placements(inputs: Inputs, catalog: Catalog, holds: Holds) -> Contribution:
    if not inputs.policy.placements:
        return Contribution()
    from skilld.slim.placing import contribute

    generated, filters = inputs.places.generated, inputs.config.filters
    return contribute(inputs.policy, catalog.effective, inputs.agents, filters, generated, holds.sources)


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
