"""Stores what each agent loaded at its last probe, skill by skill."""

from collections.abc import Mapping
from typing import Annotated, NamedTuple

from skilld.reconcile.survey import Survey
from skilld.system.codec import Mark
from skilld.system.statefile import StateFile
from skilld.system.statefolder import StateFolder


class MissedSkill(NamedTuple):
    """A skill that the agent did not load."""

    digest: str  # of the SKILL.md that was probed
    reason: str


class Proof(NamedTuple):
    """What one agent loaded at its last probe. Each mapping is by a source's path."""

    program: str
    seen: Mapping[str, str]  # the digest of the SKILL.md that was probed
    missing: Mapping[str, Annotated[MissedSkill, Mark.ROW]]
    premises: Mapping[str, str] = {}  # for each failure, a hash of what could have caused it


Proofs = Mapping[str, Proof]  # by `ProbeTarget.key`


def digest_of(survey: Survey, path: str) -> str | None:
    """Return the short digest of a source's SKILL.md, or None if the survey did not read it."""
    reading = survey.readings.get(path)
    return reading.digest[:16] if reading else None


def proofs_file(folder: StateFolder) -> StateFile[Proofs]:
    return folder.state_file("proofs.json", Proofs, {}, key="proofs")
