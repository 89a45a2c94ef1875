"""Estimates and suggestions for one skill. None of them decides anything."""

import re
from collections.abc import Sequence

from skilld.slim.shells import OBSERVATION
from skilld.slim.usage import Coverage

_WEEK = 7 * 86400
_FEW_PROJECTS = 3
_PURPOSES = {
    "code": r"code|test|debug|refactor|api|git|commit|lint|review",
    "documents": r"pdf|docx|document|slide|writ|notes|markdown",
    "data": r"data|sql|csv|spreadsheet|analy|model",
    "design": r"design|image|ui\b|css|brand|video",
    "operations": r"deploy|cloud|docker|kubernetes|incident|monitor|secur",
    "research": r"research|paper|search|cit[ae]",
}
_FILLER = re.compile(r"when|with|this|that|from|asked|user|skill|into|your|then|does|needs?|used?|should")


def estimate(text: str) -> int:
    """Tokens: a third of the bytes, which is how Claude counts its list."""
    return max(1, round(len(text.encode(errors="replace")) / 3))


def effect(before: int, after: int) -> str:
    """The key for its wording. A change within a tenth is none."""
    return (
        "unchanged" if abs(after - before) <= before / 10 else "shortened" if after < before else "increased"
    )


def purpose(name: str, description: str) -> str:
    scores = {
        key: len(re.findall(rf"\b(?:{words})", f"{name} {description}".lower()))
        for key, words in _PURPOSES.items()
    }
    return max(scores, key=scores.__getitem__) if any(scores.values()) else "other"


def trigger_terms(name: str, description: str) -> list[str]:
    words = re.findall(r"[^\W\d_]{3,30}", f"{name} {description}".lower())
    return list(dict.fromkeys([name[:40], *(word for word in words if not _FILLER.fullmatch(word))]))[:3]


def watched_since(records: Sequence[Coverage], start: float, now: float) -> bool:
    """Whether some agent that records every call has been in use from `start` until lately."""
    return any(
        each.complete and (each.first or now) <= start and (each.last or 0) >= now - 2 * _WEEK
        for each in records
    )


def suggest(
    times: Sequence[float], projects: int, records: Sequence[Coverage], written: float, now: float
) -> str:
    """`records` are those of the agents that have the skill, and `written` is when its file last changed."""
    weeks = {int((now - moment) // _WEEK) for moment in times if now - moment < 12 * _WEEK}
    if len({week for week in weeks if week < 6}) >= 4 and projects >= _FEW_PROJECTS:
        return "global"
    if len(weeks) >= 3 and 1 <= projects <= _FEW_PROJECTS:
        return "project"
    start = now - OBSERVATION
    return "trigger" if max([written, *times]) < start and watched_since(records, start, now) else "undecided"
