"""`sync`: makes one pass, and then asks the agents in `on_sync` whether they load each skill."""

import shutil
from typing import TYPE_CHECKING

from skilld.agents import registry
from skilld.checks.discovery.targets import NAME, probe_targets
from skilld.engine.checking import request_for
from skilld.engine.inputs import Accept, load_inputs
from skilld.engine.passes import Outcome, locked_inputs, preview, run_pass
from skilld.engine.store import Store
from skilld.reconcile.plan import Options
from skilld.reconcile.survey import Inputs

if TYPE_CHECKING:
    from skilld.checks.discovery.asking import ProbeResult


def sync(store: Store, *, force: bool, dry_run: bool) -> Outcome:
    accept, options = Accept.ANYTHING if force else Accept.NOTHING, Options(force=force)
    if dry_run:
        return preview(load_inputs(store, accept), store, options)
    with locked_inputs(store, accept) as inputs:
        return run_pass(inputs, store, options)


def agents_to_ask(inputs: Inputs) -> list[str]:
    """Return the agents in `on_sync` that are served and installed."""
    wanted = [
        target.agent for target in probe_targets(inputs) if target.agent in inputs.config.discovery.on_sync
    ]
    return [agent for agent in wanted if (probe := registry()[agent].probe) and shutil.which(probe.program)]


def ask_agents(store: Store, inputs: Inputs, agents: list[str] | None = None) -> "list[ProbeResult]":
    """Run discovery for these agents, or for all that are served."""
    from skilld.checks.discovery.asking import discover

    return discover(request_for(NAME, store, inputs), agents)
