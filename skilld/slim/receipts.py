"""Defines verification_receipt.json, which says what an apply has done, and words it."""

from typing import Annotated, NamedTuple

from skilld.agents.settings import names_in
from skilld.base.codec import Key, Mark
from skilld.base.requests import Command
from skilld.slim.agent_settings import SkillSettings
from skilld.slim.choices import NOT_GLOBAL
from skilld.slim.costs import describe_change
from skilld.slim.documents import Figure, SlimFolders, read_document
from skilld.slim.inventory import TokenEffect
from skilld.slim.language import FailureCause, say, wording

RECEIPT_FILE = "verification_receipt.json"
RESTORE_COMMAND = Command("slim restore NAME --global")


class StepResult(NamedTuple):
    name: str
    group: str
    reason: str | None = None  # in English: why it was rolled back, not verified or not switched
    cause: Annotated[FailureCause | None, Mark.SPARSE] = None  # an earlier version stored only the reason
    # A plugin's result has the first of these, and a skill's has the others.
    state: Annotated[str | None, Mark.SPARSE] = None
    decision: Annotated[str | None, Mark.SPARSE] = None
    projects: Annotated[tuple[str, ...] | None, Mark.SPARSE] = None
    hash: Annotated[str | None, Key("contentHash"), Mark.SPARSE] = None
    journal_id: Annotated[str | None, Key("journalId"), Mark.SPARSE] = None  # of the operation that placed it

    def because(self, cause: FailureCause | None) -> "StepResult":
        return self._replace(
            cause=cause, reason=cause and say("en", f"failure.{cause.kind}", **cause.details)
        )

    def message_and_remedy(self, lang: str) -> tuple[str, str]:
        if self.cause is None or f"failure.{self.cause.kind}" not in wording(lang):  # of another version
            return self.reason or "", ""
        kind, details = self.cause
        return say(lang, f"failure.{kind}", **details), say(lang, f"failure-remedy.{kind}", **details)


class FailureGroup(NamedTuple):
    """The steps that were rolled back, or not verified, for one and the same reason."""

    outcome: str  # `rolledBack` or `notVerified`
    message: str
    remedy: str
    steps: list[StepResult]


class TokenChange(NamedTuple):
    before: Figure
    after: Figure
    effect: TokenEffect | None


class Receipt(NamedTuple):
    """What an apply has done so far. It is saved after each batch."""

    plan_id: Annotated[str, Key("planId")]
    at: str
    backup: str
    settings_before: Annotated[dict[str, SkillSettings], Key("settingsBefore")]
    broken_links: Annotated[list[str], Key("brokenLinks")]  # those that were broken before the apply
    done: list[StepResult]
    rolled_back: Annotated[list[StepResult], Key("rolledBack")]
    not_verified: Annotated[list[StepResult], Key("notVerified")]
    finished: bool = False
    settings_after: Annotated[dict[str, SkillSettings] | None, Key("settingsAfter")] = None
    settings_changed: Annotated[bool, Key("settingsChangedMeanwhile")] = False
    tokens: Annotated[TokenChange | None, Key("startupTokens")] = None

    @property
    def counts(self) -> dict[str, int]:
        lists = {"done": self.done, "rolledBack": self.rolled_back, "notVerified": self.not_verified}
        return {outcome: len(steps) for outcome, steps in lists.items()}

    @property
    def has_moved_a_skill(self) -> bool:
        return any(step.decision in NOT_GLOBAL for step in (*self.done, *self.not_verified))

    def failures(self, lang: str) -> list[FailureGroup]:
        """Return the steps that are not done, by their reason. Those that were rolled back come first."""
        groups: dict[tuple[str, str, str], list[StepResult]] = {}
        for outcome, steps in (("rolledBack", self.rolled_back), ("notVerified", self.not_verified)):
            for step in steps:
                groups.setdefault((outcome, *step.message_and_remedy(lang)), []).append(step)
        return [FailureGroup(*key, steps) for key, steps in groups.items()]

    def tokens_sentence(self, lang: str) -> str | None:
        """Say what Claude itself counted before and after the apply, if it gave a count."""
        before, after = (self.tokens.before.value, self.tokens.after.value) if self.tokens else (None, None)
        if before is None or after is None:
            return None
        return say(
            lang, "apply.tokens", before=before, after=after, change=describe_change(before, after, lang)
        )


def stored_receipts(folders: SlimFolders) -> list[Receipt]:
    """Return the receipt of every apply, oldest first."""
    paths = (f"{folders.plans}/{name}/{RECEIPT_FILE}" for name in names_in(folders.plans))
    receipts = filter(None, (read_document(path, Receipt) for path in paths))
    return sorted(receipts, key=lambda receipt: receipt.at)
