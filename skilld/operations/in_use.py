"""Finds the programs that work in what a proposal moves to the trash. Their later writes would land there."""

import os
from collections.abc import Sequence

from skilld.base.paths import tilde
from skilld.base.problems import SkilldError
from skilld.base.processes import places_in_use
from skilld.base.text import some_of
from skilld.operations.operation import Operation, failed_part


def in_use_warnings(proposal: Operation) -> list[str]:
    """Return a sentence for each place that is in use, for the user to read before the yes."""
    return [
        f"{sentence} What is written there afterwards lands in the trash."
        for sentence in _uses([proposal]).values()
    ]


def refuse_if_in_use(proposal: Operation) -> None:
    for place, sentence in _uses([proposal]).items():
        raise _refusal(place, sentence)


def hold_back_if_in_use(parts: Sequence[Operation]) -> list[Operation]:
    """Return the parts, with one that only skips its skill in the place of each that is in use."""
    uses = _uses(parts)

    def held_back(part: Operation) -> Operation:
        place = next((step.place for step in part.steps if step.place in uses), None)
        return failed_part(part.names[0], _refusal(place, uses[place])) if place else part

    return list(map(held_back, parts))


def _refusal(place: str, sentence: str) -> SkilldError:
    return SkilldError("in-use", place, f"{sentence} It stays as it is.", "Try again when it is free.")


def _uses(proposals: Sequence[Operation]) -> dict[str, str]:
    """Return each place of these proposals that is in use, with a sentence that says by what."""
    places = {step.place for each in proposals for step in each.steps if os.path.lexists(step.place)}
    programs: dict[str, set[str]] = {}
    for place, program in places_in_use(places) if places else ():
        programs.setdefault(place, set()).add(program)
    return {
        place: f"{tilde(place)} is in use by {some_of(sorted(programs[place]))}."
        for place in sorted(programs)
    }
