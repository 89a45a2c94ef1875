"""Changes the policy or this machine's own choices, and runs the pass that follows from it."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from skilld.config.machine import Machine
from skilld.config.policy import Policy, write_policy
from skilld.engine.inputs import load_inputs
from skilld.engine.passes import Outcome, locked_inputs, run_pass
from skilld.engine.recovery import recover_stored_files
from skilld.engine.store import Store
from skilld.engine.survey import take_survey
from skilld.problems import Problem, SkilldError
from skilld.reconcile.survey import Inputs, Survey


class PolicyChange(NamedTuple):
    changed: bool
    outcome: Outcome
    problems_before: tuple[Problem, ...]
    inputs_before: Inputs

    def with_failures(self, failures: Iterable[SkilldError]) -> "PolicyChange":
        """Return the change with these errors among its problems, for the items that it left out."""
        problems = (*(failure.problem for failure in failures), *self.outcome.problems)
        return self._replace(outcome=self.outcome._replace(problems=problems))


def change_machine(store: Store, decide: Callable[[Survey, Machine], Machine]) -> PolicyChange:
    """Store the choices that `decide` returns, and run a pass. All of it happens under the lock."""
    with locked_inputs(store) as inputs:
        recover_stored_files(inputs, store)
        before = take_survey(inputs, store)
        machine = decide(before, store.this_machine())
        store.machine.save(machine)
        outcome = run_pass(load_inputs(store), store)
        return PolicyChange(machine != inputs.machine, outcome, before.problems, inputs)


def change_policy(store: Store, decide: Callable[[Survey, Policy], Policy]) -> PolicyChange:
    """Store the policy that `decide` returns, and run a pass. All of it happens under the lock."""
    with locked_inputs(store) as inputs:
        before = take_survey(inputs, store)
        policy = decide(before, inputs.policy)
        changed = policy != inputs.policy
        if changed:
            inputs.other_homes.refuse_symlink_into(inputs.places.policy)
            write_policy(inputs.places.policy, policy)
        return PolicyChange(changed, run_pass(load_inputs(store), store), before.problems, inputs)
