"""Joins the proposals of one library command for several selected skills."""

from collections.abc import Callable
from functools import partial

from skilld.base.problems import SkilldError, attempt
from skilld.operations.operation import Operation, combine, failed_part, journal_command
from skilld.operations.selecting import Selected, Selection


def propose_for_each(
    command: str, selection: Selection, propose: Callable[[Selected], Operation]
) -> Operation:
    """Return one proposal for all the selected skills. One that fails is skipped, unless named alone."""
    if selection.is_one_name:
        return propose(selection.skills[0])
    parts = []
    taken: set[str] = set()
    for skill in selection.skills:
        part = attempt(partial(propose, skill))
        if isinstance(part, SkilldError):
            parts.append(failed_part(skill.name, part))
        elif taken.isdisjoint(places := {step.place.casefold() for step in part.steps}):
            taken |= places
            parts.append(part)
        else:
            clash = SkilldError(
                "name-taken", skill.name, "Another skill needs its place too.", "Name it alone."
            )
            parts.append(failed_part(skill.name, clash))
    proposal = combine("", [*parts, *(failed_part(*each) for each in selection.failures)])
    return proposal._replace(command=journal_command(command, proposal.names))
