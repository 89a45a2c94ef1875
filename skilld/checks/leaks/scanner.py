"""Applies the rules and the patterns to one text."""

import bisect
import hashlib
import re
from collections.abc import Collection, Iterator

import skilld
from skilld.checks.leaks import host_details, hosts, passwords, secrets, traces
from skilld.checks.leaks.findings import PATTERN_RULE, Finding, Hit
from skilld.checks.leaks.patterns import Patterns
from skilld.checks.leaks.rule import OR_MOVE_IT, Detector, Rule
from skilld.problems import Severity
from skilld.system.files import stamp_of
from skilld.text import decode, wide_encoding

_BUILT_IN = (*secrets.DETECTORS, *passwords.DETECTORS, *hosts.DETECTORS, *traces.DETECTORS)
_PATTERN = Rule(
    name=PATTERN_RULE,
    severity=Severity.ERROR,
    message="A match of a private pattern",
    remedy=f"Remove it, {OR_MOVE_IT}",
    secret=True,
)
RULES = {rule.name: rule for rule in (*host_details.RULES, _PATTERN, *(each.rule for each in _BUILT_IN))}
_ALLOW = re.compile(r"skilld: ?allow\b(?: *\[([^\]]*))?")
# On a line where the first rule matches, the second is not reported, as it would say the same.
_COVERS = {
    "own-home": "home-path",
    "own-address": "private-address",
    "own-email": "email",
    "own-host": "internal-host",
    "token": "password",
}


class Scanner:
    """Finds leaks with the built-in rules, this machine's details and the private patterns."""

    def __init__(
        self, details: host_details.HostDetails, patterns: Patterns, ignored: Collection[str]
    ) -> None:
        self.patterns = patterns
        self._ignored = ignored
        self._detectors = (*host_details.detectors_for(details), *_BUILT_IN)
        settings = (
            skilld.__version__,
            details,
            patterns.digest,
            sorted(ignored),
            stamp_of(__file__),
        )
        self.digest = hashlib.sha256(ascii(settings).encode()).hexdigest()  # of all that a result depends on

    def scan(self, data: bytes, where: str) -> list[Hit] | None:
        """Return the hits in a file's content, or None if it is binary.

        `where` names the file in a message.
        """
        if is_binary(data):
            return None
        text = decode(data)
        lines = text.split("\n")
        # A line's index -> a rule's name and the private pattern's line number, or 0 -> what matched.
        found: dict[int, dict[tuple[str, int], str]] = {}
        lower = text.encode(errors="replace").lower()
        for detector in self._detectors:
            for number in _lines_with_a_clue(detector, lower):
                if match := next(detector.matches("\n".join(lines[number : number + detector.lines])), None):
                    found.setdefault(number, {}).setdefault((detector.rule.name, 0), match[0])
        line_starts: list[int] = []
        for pattern_line, offset in self.patterns.search(text, where):
            line_starts = line_starts or [match.end() for match in re.finditer("\n", text)]
            found.setdefault(bisect.bisect_right(line_starts, offset), {})[PATTERN_RULE, pattern_line] = ""
        return [
            hit for number in sorted(found) for hit in self._hits(number + 1, lines[number], found[number])
        ]

    def _hits(self, number: int, line: str, found: dict[tuple[str, int], str]) -> Iterator[Hit]:
        """Yield the hits of one line, without those that are allowed, ignored or covered by another rule."""
        names = {name for name, _ in found}
        masked = not self.patterns.complete or any(RULES[name].secret for name in names)
        spared = set(self._ignored)
        if allow := _ALLOW.search(line):
            listed_rules = allow[1]
            spared.update(names if listed_rules is None else re.split("[, ]+", listed_rules))
        spared |= {_COVERS.get(name, "") for name in names - set(self._ignored)}
        # A hash of a masked line would let its secret be guessed at.
        mark = "" if masked else hashlib.sha256(line.strip().encode(errors="replace")).hexdigest()[:8]
        for (name, pattern_line), matched in found.items():
            if name not in spared:
                excerpt = "" if masked else matched[:120]
                yield Hit(line=number, rule=name, excerpt=excerpt, pattern_line=pattern_line, mark=mark)


def is_binary(data: bytes) -> bool:
    """Tell whether the data has a NUL byte near its start, and is not text in UTF-16 or the like."""
    head = data[:8000]
    return b"\0" in head and not (wide_encoding(head) and "\0" not in decode(head))


def _lines_with_a_clue(detector: Detector, lower: bytes) -> Iterator[int]:
    """Yield the index of each line that has one of the detector's clues, once and in order."""
    offsets = sorted(match.start() for clue in detector.clues for match in clue.finditer(lower))
    number, position, last = 0, 0, -1
    for offset in offsets:
        number += lower.count(b"\n", position, offset)
        position = offset
        if number != last:
            yield number
            last = number


def to_finding(hit: Hit, path: str) -> Finding:
    """Add the file's path and the rule's words to a hit."""
    rule = RULES[hit.rule]
    message = rule.message + (f" (line {hit.pattern_line} of the patterns file)" if hit.pattern_line else "")
    return Finding(
        path=path,
        line=hit.line,
        rule=rule.name,
        severity=rule.severity,
        message=message,
        remedy=rule.remedy,
        excerpt=hit.excerpt,
        pattern_line=hit.pattern_line,
        mark=hit.mark,
    )
