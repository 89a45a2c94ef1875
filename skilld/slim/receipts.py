"""Words a receipt for the terminal and the review page: what failed, why, and what the user can do."""

from collections.abc import Iterable
from typing import TypedDict, cast

from skilld.slim.costs import describe_change
from skilld.slim.formats import (
    FailureCause,
    FailureFields,
    FinishedReceipt,
    PluginStepResult,
    Receipt,
    SkillStepResult,
)
from skilld.slim.language import say, wording

StepResult = SkillStepResult | PluginStepResult


class FailureGroup(TypedDict):
    """The steps that were rolled back, or not verified, for one and the same reason."""

    outcome: str  # `rolledBack` or `notVerified`
    message: str
    remedy: str
    steps: list[StepResult]


def failure_cause(kind: str, **details: str) -> FailureCause:
    """Return the cause whose texts in the wording are failure.KIND and failure-remedy.KIND."""
    return {"kind": kind, "details": details}


def failure_fields(cause: FailureCause | None) -> FailureFields:
    """Return what a step's result stores: the cause, and its sentence in English."""
    if cause is None:
        return {"reason": None}
    return {"reason": say("en", f"failure.{cause['kind']}", **cause["details"]), "cause": cause}


def failure_groups(receipt: Receipt, lang: str) -> list[FailureGroup]:
    """Return the steps that are not done, by their reason. Those that were rolled back come first."""
    return [
        *_groups("rolledBack", receipt["rolledBack"], lang),
        *_groups("notVerified", receipt["notVerified"], lang),
    ]


def _groups(outcome: str, steps: Iterable[StepResult], lang: str) -> list[FailureGroup]:
    steps_by_texts: dict[tuple[str, str], list[StepResult]] = {}
    for step in steps:
        steps_by_texts.setdefault(_message_and_remedy(step, lang), []).append(step)
    return [
        {"outcome": outcome, "message": message, "remedy": remedy, "steps": its_steps}
        for (message, remedy), its_steps in steps_by_texts.items()
    ]


def _message_and_remedy(step: StepResult, lang: str) -> tuple[str, str]:
    cause = step.get("cause")
    if cause is None or f"failure.{cause['kind']}" not in wording(lang):  # another version of skilld wrote it
        return step["reason"] or "", ""
    kind, details = cause["kind"], cause["details"]
    return say(lang, f"failure.{kind}", **details), say(lang, f"failure-remedy.{kind}", **details)


def has_moved_a_skill(receipt: Receipt) -> bool:
    """Tell whether the apply has left a skill in projects or behind a shell."""
    placed = (*receipt["done"], *receipt["notVerified"])
    return any("decision" in step and step["decision"] != "global" for step in placed)


def receipt_tokens(receipt: Receipt, lang: str) -> str | None:
    """Return the sentence on Claude's own count before and after an apply, or None if Claude gave none."""
    if not receipt.get("finished"):
        return None
    tokens = cast(FinishedReceipt, receipt)["startupTokens"]
    before, after = tokens["before"]["value"], tokens["after"]["value"]
    if before is None or after is None:
        return None
    return say(lang, "apply.tokens", before=before, after=after, change=describe_change(before, after, lang))
