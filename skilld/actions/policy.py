"""Changes the policy, and runs the pass that follows from it."""

from collections.abc import Callable
from typing import NamedTuple

from skilld.config.policy import Policy, write_policy
from skilld.engine.inputs import load_inputs
from skilld.engine.passes import Outcome, locked_inputs, run_pass
from skilld.engine.store import Store
from skilld.engine.survey import take_survey
from skilld.problems import Problem
from skilld.reconcile.survey import Survey


class PolicyChange(NamedTuple):
    changed: bool
    outcome: Outcome
    problems_before: tuple[Problem, ...]


def change_policy(store: Store, decide: Callable[[Survey, Policy], Policy]) -> PolicyChange:
    """Store the policy that `decide` returns, and run a pass. All of it happens under the lock."""
    with locked_inputs(store) as inputs:
        before = take_survey(inputs, store)
        policy = decide(before, inputs.policy)
        changed = policy != inputs.policy
        if changed:
            inputs.other_homes.refuse_symlink_into(inputs.places.policy)
            write_policy(inputs.places.policy, policy)
        return PolicyChange(changed, run_pass(load_inputs(store), store), before.problems)
