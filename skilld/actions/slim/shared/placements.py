"""Looks up and changes the placements in a policy. It stores nothing."""

from collections.abc import Mapping

from skilld.catalog import Source, State
from skilld.config.policy import Policy, SlimPlace
from skilld.reconcile.survey import Survey


def source_and_placement(survey: Survey, name: str) -> tuple[Source, SlimPlace | None]:
    """Return a skill's effective source, or else its first one, and its placement. Raise if it is unknown."""
    entries = survey.catalog.called(name)
    if not entries:
        raise survey.unknown_skill_error(name)
    source = next((entry.source for entry in entries if entry.state is State.EFFECTIVE), entries[0].source)
    return source, survey.inputs.policy.placements.get(source.name.casefold())


def with_placements(policy: Policy, changes: Mapping[str, SlimPlace | None]) -> Policy:
    """Return the policy with these placements, by skill name. None removes a skill's placement."""
    merged = {**policy.placements, **{name.casefold(): each for name, each in changes.items()}}
    return policy._replace(placements={name: each for name, each in merged.items() if each})
