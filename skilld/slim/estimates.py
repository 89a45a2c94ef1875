"""Estimates a skill's cost and purpose, and suggests its trigger words and its place.

All of it is advice for the user. None of it decides anything.
"""

import re
from collections.abc import Sequence

from skilld.slim.formats import TokenEffect
from skilld.slim.shells import OBSERVATION_SECONDS
from skilld.slim.usage import Coverage, covers_time_since

BYTES_PER_TOKEN = 3  # this is how Claude counts its list of skills
_WEEK = 7 * 86400
_FEW_PROJECTS = 3
# For each purpose, the starts of words that point to it.
_PURPOSES = {
    "code": r"code|test|debug|refactor|api|git|commit|lint|review",
    "documents": r"pdf|docx|document|slide|writ|notes|markdown",
    "data": r"data|sql|csv|spreadsheet|analy|model",
    "design": r"design|image|ui\b|css|brand|video",
    "operations": r"deploy|cloud|docker|kubernetes|incident|monitor|secur",
    "research": r"research|paper|search|cit[ae]",
}
_COMMON_WORDS = re.compile(
    r"when|with|this|that|from|asked|user|skill|into|your|then|does|needs?|used?|should"
)


def estimate_tokens(text: str) -> int:
    return max(1, round(len(text.encode(errors="replace")) / BYTES_PER_TOKEN))


def token_effect(before: int, after: int) -> TokenEffect:
    """Say how a token cost has changed. A change of a tenth or less counts as no change."""
    if abs(after - before) <= before / 10:
        return "unchanged"
    return "shortened" if after < before else "increased"


def guess_purpose(name: str, description: str) -> str:
    """Return the purpose that most words of the name and description point to, or `other`."""
    text = f"{name} {description}".lower()
    scores = {purpose: len(re.findall(rf"\b(?:{words})", text)) for purpose, words in _PURPOSES.items()}
    if not any(scores.values()):
        return "other"
    return max(scores, key=lambda purpose: scores[purpose])


def suggest_triggers(name: str, description: str) -> list[str]:
    """Return up to three trigger words: the name, and then the first words that are not too common."""
    words = re.findall(r"[^\W\d_]{3,30}", f"{name} {description}".lower())
    candidates = [name[:40], *(word for word in words if not _COMMON_WORDS.fullmatch(word))]
    return list(dict.fromkeys(candidates))[:3]


def suggest_decision(
    *,
    call_times: Sequence[float],
    project_count: int,
    coverages: Sequence[Coverage],
    modified_at: float,
    now: float,
) -> str:
    """Suggest where a skill should go, or return `undecided` if the evidence is too weak.

    `coverages` are those of the agents that have the skill. `modified_at` is when its file last changed.
    """
    weeks_ago = {int((now - moment) // _WEEK) for moment in call_times}
    used_of_last_6_weeks = sum(week < 6 for week in weeks_ago)
    used_of_last_12_weeks = sum(week < 12 for week in weeks_ago)
    if used_of_last_6_weeks >= 4 and project_count >= _FEW_PROJECTS:
        return "global"
    if used_of_last_12_weeks >= 3 and 1 <= project_count <= _FEW_PROJECTS:
        return "project"
    start = now - OBSERVATION_SECONDS
    if max([modified_at, *call_times]) < start and covers_time_since(coverages, start, now):
        return "trigger"
    return "undecided"
