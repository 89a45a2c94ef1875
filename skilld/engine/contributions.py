"""Asks slimming and the workspaces what they add to a pass. A home that uses neither imports neither."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from skilld.agents import registry
from skilld.catalog.resolve import Catalog
from skilld.engine.inputs import Inputs
from skilld.reconcile.contribution import Contribution
from skilld.reconcile.holds import Holds
from skilld.system.paths import RealPathCache

if TYPE_CHECKING:
    from skilld.workspace.contribute import ConnectionStatus


def project_folders(inputs: Inputs) -> set[str]:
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
    """Of every agent, served or not."""
    private = (agent.folders(inputs.environment).private for agent in registry().values())
    return set(map(RealPathCache().real, filter(None, (inputs.environment.common, *private))))


def from_workspaces(inputs: Inputs) -> "tuple[Contribution, Sequence[ConnectionStatus]]":
    if not inputs.binding.connections:
        return Contribution(), ()
    from skilld.workspace.contribute import contribute

    return contribute(inputs.binding.connections, home_folders(inputs))
