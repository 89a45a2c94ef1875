"""Describes a skill that is lost: it was emptied, or vanished from the managed root or with many others."""

import os
import zlib
from typing import NamedTuple

from skilld.base.codec import Name, Time
from skilld.base.paths import tilde
from skilld.base.problems import Remedy, RemedyStep
from skilld.base.requests import Delete, Restore, Selectors
from skilld.config.policy import Dismissal

SKILL_LOST = "skill-lost"


class Loss(NamedTuple):
    """One lost skill. The fields are the keys of an entry in losses.json."""

    name: str
    path: Name
    digest: str  # SHA-256 of its SKILL.md, by which it is recognised if it turns up elsewhere
    changed_ns: int  # when that file last changed
    seen: Time  # when a pass last saw the skill
    noticed: Time  # when a pass first missed it
    emptied: bool = False  # its folder is still there
    recorded: bool = True  # the history is on for its root
    confirmed: bool = False  # it has lasted longer than a save or a checkout takes
    one_of_many: bool = False  # its root lost all or many of its skills at that time

    @property
    def dismissal(self) -> Dismissal:
        """What dismisses this loss, and neither a later one nor that of another skill with this name."""
        mark = zlib.crc32(os.fsencode(f"{tilde(self.path)} {self.changed_ns}"))
        return Dismissal(SKILL_LOST, f"{self.name.casefold()}#{mark:08x}")

    def is_called(self, name: str) -> bool:
        return name.casefold() in (self.name.casefold(), os.path.basename(self.path).casefold())

    @property
    def message(self) -> str:
        if self.emptied:
            return f"{self.name} is lost: {tilde(self.path)} was emptied, or has lost its SKILL.md."
        how = (
            " with many or all of the skills beside it"
            if self.one_of_many
            else ", and skilld did not remove it"
        )
        return f"{self.name} is lost: {tilde(self.path)} has vanished{how}."

    def remedy(self, names: Selectors) -> Remedy:
        """Return what the user can do. `names` select this skill alone."""
        accept = RemedyStep("To accept the loss", Delete(names), button="Accept the loss")
        if self.recorded:
            return Remedy("Bring it back", Restore(names), accept)
        older = RemedyStep("It may have an older version", Restore(names), button="Look for an older version")
        return Remedy("The history is off for its root.", older, accept)
