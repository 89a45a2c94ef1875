"""`sync`: makes one pass, records the skills, and says which agents are to be asked afterwards."""

import shutil

from skilld.agents import registry
from skilld.base.problems import in_order
from skilld.links.inputs import Accept, load_inputs
from skilld.links.passes import Outcome, locked_inputs, preview, run_pass
from skilld.links.plan import Options
from skilld.links.store import Store
from skilld.links.survey import Inputs


def sync(store: Store, *, force: bool, dry_run: bool) -> Outcome:
    """Run one pass, or with `dry_run` only work out what it would do."""
    accept, options = Accept.ANYTHING if force else Accept.NOTHING, Options(force=force, may_unlock=True)
    if dry_run:
        return preview(load_inputs(store, accept), store, options)
    with locked_inputs(store, accept) as inputs:
        outcome = run_pass(inputs, store, options)
    if force:
        from skilld.operations.committing import note_final_change  # a plain sync saves its imports

        note_final_change(store, "sync --force")
    return outcome


def record_skills(store: Store, outcome: Outcome) -> Outcome:
    """Record the skills that a pass has seen, and return its outcome with the history's problems added."""
    from skilld.history.recording import record_history  # a sync that does not record saves importing SQLite

    return outcome._replace(problems=in_order((*outcome.problems, *record_history(store, outcome.survey))))


def agents_to_ask(inputs: Inputs) -> list[str]:
    """Return the agents in `on_sync` that are installed, and that are served or read an extra target."""
    in_use = {*inputs.agents, *(target.agent for target in inputs.config.targets if target.cwd)}
    wanted = [agent for agent in inputs.config.discovery.on_sync if agent in in_use]
    return [agent for agent in wanted if (probe := registry()[agent].probe) and shutil.which(probe.program)]
