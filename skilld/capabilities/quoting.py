"""Tells a command that a text about attacks only quotes from one that a skill wants to have run."""

import re
from collections.abc import Iterable, Iterator

from skilld.capabilities import Finding
from skilld.capabilities.searching import Text

_ATTACK_WORDS = re.compile(
    r"\b(?:attack|malicious|malware|vulnerab|exploit|exfiltrat|inject|threat|dangerous|suspicious|compromis)"
)
_LEAST_LINES = 5  # with such a word, in the whole text
_LINES_BEFORE = 20
_LINES_AFTER = 5


def mark_quoted(findings: Iterable[Finding], text: Text) -> Iterator[Finding]:
    """Yield the findings of a document. Those in a passage about attacks are not grave."""
    about_attacks: set[int] | None = None
    for finding in findings:
        if about_attacks is None:  # few documents have a finding
            lines = enumerate(text.lines, 1)
            about_attacks = {number for number, line in lines if _ATTACK_WORDS.search(line.lower())}
        nearby = range(finding.line - _LINES_BEFORE, finding.line + _LINES_AFTER + 1)
        if len(about_attacks) >= _LEAST_LINES and not about_attacks.isdisjoint(nearby):
            yield finding._replace(essence=f"quoted {finding.essence}", grave=False)
        else:
            yield finding
