"""Defines a choice: a place for a skill, with the projects or the trigger words that belong to it."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from skilld.config.policy import SlimPlace
from skilld.slim.formats import ChoiceFields, SkillRow
from skilld.system.paths import tilde

NOT_GLOBAL = ("project", "trigger")  # the decisions that take a skill out of the global list


class Choice(NamedTuple):
    decision: str  # one of DECISIONS
    projects: tuple[str, ...] = ()
    triggers: tuple[str, ...] = ()

    @classmethod
    def of(cls, decision: str, projects: Sequence[str] = (), triggers: Sequence[str] = ()) -> "Choice":
        """Return the choice with only those of the values that its decision uses."""
        return cls(
            decision=decision,
            projects=tuple(projects) if decision == "project" else (),
            triggers=tuple(triggers) if decision == "trigger" else (),
        )

    @classmethod
    def from_json(cls, fields: ChoiceFields) -> "Choice":
        return cls.of(fields["decision"], fields["projects"], fields["triggerTerms"])

    def to_json(self) -> ChoiceFields:
        return {
            "decision": self.decision,
            "projects": list(self.projects),
            "triggerTerms": list(self.triggers),
        }


def present_choice(skill: SkillRow, placements: Mapping[str, SlimPlace]) -> Choice:
    """Return where the skill is now. That is not where the audit saw it if a plan was applied since."""
    placement = placements.get(skill["name"].casefold())
    if placement is None or skill["managementPolicy"] != "reviewable":
        return Choice("global")
    return Choice.of(placement.place.value, [tilde(path) for path in placement.projects], placement.triggers)
