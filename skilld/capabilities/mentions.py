"""Tells a command that a document only mentions from one that it wants to have run."""

import re
from collections.abc import Iterable, Iterator

from skilld.capabilities import Finding, Mention
from skilld.capabilities.searching import Text

_ATTACK_WORDS = re.compile(
    r"\b(?:attack|malicious|malware|vulnerab|exploit|exfiltrat|inject|threat|dangerous|suspicious|compromis)"
)
_LEAST_LINES = 5  # with such a word, in the whole text
_LINES_BEFORE = 20
_LINES_AFTER = 5

# An order such as "never read or print". Only these words may stand between it and what it forbids.
_PROHIBITION = re.compile(
    r"""\b(?:never|do\ not|don['\u2019]t|must\ not|should\ not|avoid)
    (?: [\s,:*_]++
        (?: (?:read|open|access|touch|run|execut|us|pip|commit|print|copy|send|upload|shar|expos|delet|includ)
            (?:e|n?ing)?
          | or | and | ever | blindly | this | these | the | following | files? | commands? | like | such\ as
          | credentials | secrets? | tokens? | keys? | private | in | at
          | from | anything | under | any | circumstances | contents | of | cat | `[^`]*/[^`]*` )(?!\w)
    )*+ [\s,:*_`"'(]*+ [~$\w/]{0,12}\Z""",
    re.IGNORECASE | re.VERBOSE,
)
_CONDITION = re.compile(r"\b(?:if|when|unless|who|that)\b[^.,;]*\Z", re.IGNORECASE)
_LONGEST_SENTENCE = 160


def unless_forbidden(finding: Finding, line: str, position: int) -> Finding:
    """Return the finding, marked if the words before this position in its line forbid it."""
    before = line[max(0, position - _LONGEST_SENTENCE) : position]
    prohibition = _PROHIBITION.search(before)
    if prohibition is None or _CONDITION.search(before, 0, prohibition.start()):
        return finding
    # It has another essence, so that taking the prohibition away is a gain.
    return finding._replace(essence=f"never {finding.essence}", grave=False, mention=Mention.FORBIDDEN)


def mark_quoted(findings: Iterable[Finding], text: Text) -> Iterator[Finding]:
    """Yield the findings of a document, with those marked that are in a passage about attacks."""
    about_attacks: set[int] | None = None
    for finding in findings:
        if about_attacks is None:  # few documents have a finding
            lines = enumerate(text.lines, 1)
            about_attacks = {number for number, line in lines if _ATTACK_WORDS.search(line.lower())}
        nearby = range(finding.line - _LINES_BEFORE, finding.line + _LINES_AFTER + 1)
        if finding.grave and len(about_attacks) >= _LEAST_LINES and not about_attacks.isdisjoint(nearby):
            yield finding._replace(grave=False, mention=Mention.QUOTED)
        else:
            yield finding
