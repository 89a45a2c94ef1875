"""Takes back one change to the policy or to this machine's sets, and keeps what has changed since."""

from typing import NamedTuple, TypeVar

from skilld.actions.policy import PolicyChange, change_machine, change_policy
from skilld.config.policy import Policy
from skilld.engine.store import Store
from skilld.reconcile.survey import Survey

T = TypeVar("T")


class Choices(NamedTuple):
    """What the user has chosen by command, at one moment."""

    policy: Policy
    sets_in_use: tuple[str, ...] | None


def choices_around(change: PolicyChange) -> tuple[Choices, Choices]:
    """Return the choices before a change and after it."""
    before, after = change.inputs_before, change.outcome.survey.inputs
    return Choices(before.policy, before.machine.sets), Choices(after.policy, after.machine.sets)


def take_back(store: Store, before: Choices, after: Choices) -> PolicyChange:
    """Reverse what differs between these choices, and run a pass."""
    if before.sets_in_use != after.sets_in_use:
        return change_machine(store, lambda _, machine: machine._replace(sets=before.sets_in_use))
    old, new = before.policy, after.policy

    def decide(_: Survey, now: Policy) -> Policy:
        sets = {
            name: _reversed_selectors(now.sets.get(name, ()), old.sets.get(name, ()), new.sets.get(name, ()))
            for name in {**now.sets, **old.sets}
        }
        return now._replace(
            disabled=_reversed(now.disabled, old.disabled, new.disabled),
            disabled_sources=_reversed(now.disabled_sources, old.disabled_sources, new.disabled_sources),
            dismissed=_reversed(now.dismissed, old.dismissed, new.dismissed),
            sets={name: selectors for name, selectors in sets.items() if selectors},
        )

    return change_policy(store, decide)


def _reversed(now: frozenset[T], old: frozenset[T], new: frozenset[T]) -> frozenset[T]:
    """Return the present items, without those that the change added and with those that it removed."""
    return (now - (new - old)) | (old - new)


def _reversed_selectors(now: tuple[str, ...], old: tuple[str, ...], new: tuple[str, ...]) -> tuple[str, ...]:
    kept = _reversed(frozenset(now), frozenset(old), frozenset(new))
    return tuple(each for each in dict.fromkeys((*old, *now)) if each in kept)
