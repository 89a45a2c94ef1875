"""Asks the agents which skills they load, at the end of `sync` and of `slim apply`."""

from skilld.checks.discovery.asking import ProbeResult, discover
from skilld.checks.discovery.targets import NAME
from skilld.engine.checking import request_for
from skilld.engine.store import Store
from skilld.reconcile.survey import Inputs


def ask_agents(store: Store, inputs: Inputs, agents: list[str] | None = None) -> list[ProbeResult]:
    """Run discovery for these agents, or for all that are served."""
    return discover(request_for(NAME, store, inputs), agents)
