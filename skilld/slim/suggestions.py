"""Suggests a place for a skill, and says why. It is advice for the user, and decides nothing."""

from collections.abc import Sequence
from typing import NamedTuple

from skilld.slim.choices import Choice
from skilld.slim.costs import CostModel
from skilld.slim.formats import SkillRow
from skilld.slim.language import say
from skilld.slim.shells import OBSERVATION_SECONDS
from skilld.slim.usage import Coverage, covers_time_since

_WEEK = 7 * 86400
_FEW_PROJECTS = 3


class UsePattern(NamedTuple):
    """What the records say about a skill, and the place that suits it."""

    reason: str  # names a text in the wording: why.REASON
    decision: str = "undecided"
    weeks: int = 0  # in how many of the recent weeks it was used


class Suggestion(NamedTuple):
    choice: Choice
    reason: str


def use_pattern(
    *,
    call_times: Sequence[float],
    project_count: int,
    fits_projects: bool,
    coverages: Sequence[Coverage],
    modified_at: float,
    now: float,
) -> UsePattern:
    """Return how the skill is used. The decision is `undecided` if the evidence is too weak.

    `fits_projects` tells whether it could be placed where it was used. `coverages` are those of the agents
    that have the skill. `modified_at` is when its file last changed.
    """
    weeks_ago = {int((now - moment) // _WEEK) for moment in call_times}
    used_of_last_6_weeks = sum(week < 6 for week in weeks_ago)
    used_of_last_12_weeks = sum(week < 12 for week in weeks_ago)
    if used_of_last_6_weeks >= 4 and project_count >= _FEW_PROJECTS:
        return UsePattern("used-widely", "global", used_of_last_6_weeks)
    if used_of_last_12_weeks >= 3 and project_count <= _FEW_PROJECTS and fits_projects:
        return UsePattern("used-in-few", "project", used_of_last_12_weeks)
    start = now - OBSERVATION_SECONDS
    if any(moment >= start for moment in call_times):
        return UsePattern("no-pattern")
    if not covers_time_since(coverages, start, now):
        return UsePattern("short-records")
    if modified_at >= start:
        return UsePattern("new")
    return UsePattern("unused", "trigger")


def suggestion_for(skill: SkillRow, costs: CostModel) -> Suggestion:
    """Return the suggestion in the skill's row, or its present place if that move would not pay.

    No move may cost more tokens, and a move behind a shell must save some.
    """
    present = costs.present(skill)
    triggers = present.triggers or skill["triggerTerms"]
    choice = Choice.of(skill["suggestedDecision"], skill["suggestedProjects"], triggers)
    reason = skill["suggestionReason"]
    if choice.decision in ("undecided", present.decision):
        return Suggestion(choice, reason)
    saving = costs.total_tokens(skill, present) - costs.total_tokens(skill, choice)
    if choice.decision == "trigger" and saving <= 0:
        return Suggestion(present, "shell-saves-nothing")
    if saving < 0:
        return Suggestion(present, "costs-more")
    return Suggestion(choice, reason)


def explain(skill: SkillRow, reason: str, lang: str) -> str:
    """Return the sentence that gives the reason for a skill's suggestion."""
    return say(lang, f"why.{reason}", weeks=skill["weeksUsed"], count=len(skill["usedInProjects"]))
