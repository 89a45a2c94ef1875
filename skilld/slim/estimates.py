"""Estimates what a text costs in tokens, and guesses what a skill is for."""

import re
from collections.abc import Sequence

from skilld.slim.formats import TokenEffect
from skilld.slim.shells import shell_description
from skilld.text import estimate_tokens

# For each purpose, the starts of words that point to it.
_PURPOSES = {
    "code": r"code|test|debug|refactor|api|git|commit|lint|review",
    "documents": r"pdf|docx|document|slide|writ|notes|markdown",
    "data": r"data|sql|csv|spreadsheet|analy|model",
    "design": r"design|image|ui\b|css|brand|video",
    "operations": r"deploy|cloud|docker|kubernetes|incident|monitor|secur",
    "research": r"research|paper|search|cit[ae]",
}


def estimate_shell_tokens(name: str, description: str, triggers: Sequence[str], lang: str) -> int:
    """Estimate the entry that a skill's trigger shell has in an agent's list of skills."""
    return estimate_tokens(f"{name} {shell_description(description, triggers, lang)}")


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
