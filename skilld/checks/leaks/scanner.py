"""Applies the rules and the patterns to one text."""

import bisect
import hashlib
import re
from collections.abc import Collection, Iterator

import skilld
from skilld.checks.leaks import host_details as identity
from skilld.checks.leaks import hosts, passwords, secrets, traces
from skilld.checks.leaks.findings import PATTERN_RULE, Finding, Hit
from skilld.checks.leaks.patterns import Patterns
from skilld.checks.leaks.rule import Detector, Rule
from skilld.problems import Severity
from skilld.system.files import stamp_of
from skilld.text import decode, wide_encoding

_BUILT_IN = (*secrets.DETECTORS, *passwords.DETECTORS, *hosts.DETECTORS, *traces.DETECTORS)
_PATTERN = Rule(
    PATTERN_RULE,
    Severity.ERROR,
    "A match of a private pattern",
    "Remove it, or move the skill to a host root.",
    True,
)
RULES = {rule.name: rule for rule in (*identity.RULES, _PATTERN, *(each.rule for each in _BUILT_IN))}
_ALLOW = re.compile(r"skilld: ?allow\b(?: *\[([^\]]*))?")
# The first says all that the second would.
_COVERS = {
    "own-home": "home-path",
    "own-address": "private-address",
    "own-email": "email",
    "own-host": "internal-host",
    "token": "password",
}


class Scanner:
    def __init__(self, who: identity.HostDetails, patterns: Patterns, ignored: Collection[str]) -> None:
        self.patterns = patterns
        self._ignored = ignored
        self._detectors = (*identity.detectors_for(who), *_BUILT_IN)
        settings = (
            skilld.__version__,
            who,
            patterns.digest,
            sorted(ignored),
            stamp_of(__file__),
        )
        self.digest = hashlib.sha256(ascii(settings).encode()).hexdigest()  # of all that a result depends on

    def scan(self, data: bytes, where: str) -> list[Hit] | None:
        """None for a binary file."""
        if is_binary(data):
            return None
        text = decode(data)
        lines = text.split("\n")
        found: dict[int, dict[tuple[str, int], str]] = {}  # line -> rule and pattern -> what matched
        lower = text.encode(errors="replace").lower()
        for detector in self._detectors:
            for number in _clued_lines(detector, lower):
                if match := next(detector.matches("\n".join(lines[number : number + detector.lines])), None):
                    found.setdefault(number, {}).setdefault((detector.rule.name, 0), match[0])
        starts: list[int] = []
        for pattern_line, offset in self.patterns.search(text, where):
            starts = starts or [match.end() for match in re.finditer("\n", text)]
            found.setdefault(bisect.bisect_right(starts, offset), {})[PATTERN_RULE, pattern_line] = ""
        return [
            hit for number in sorted(found) for hit in self._hits(number + 1, lines[number], found[number])
        ]

    def _hits(self, number: int, line: str, found: dict[tuple[str, int], str]) -> Iterator[Hit]:
        names = {name for name, _ in found}
        masked = not self.patterns.complete or any(RULES[name].secret for name in names)
        allow = _ALLOW.search(line)
        allowed = () if not allow else names if allow[1] is None else re.split("[, ]+", allow[1])
        spared = {*allowed, *self._ignored}
        spared |= {_COVERS.get(name, "") for name in names - set(self._ignored)}
        # A hash of a masked line would let its secret be guessed at.
        mark = "" if masked else hashlib.sha256(line.strip().encode(errors="replace")).hexdigest()[:8]
        for (name, pattern_line), matched in found.items():
            if name not in spared:
                yield Hit(number, name, "" if masked else matched[:120], pattern_line, mark)


def is_binary(data: bytes) -> bool:
    head = data[:8000]
    return b"\0" in head and not (wide_encoding(head) and "\0" not in decode(head))


def _clued_lines(detector: Detector, lower: bytes) -> Iterator[int]:
    offsets = sorted(match.start() for clue in detector.clues for match in clue.finditer(lower))
    number, position, last = 0, 0, -1
    for offset in offsets:
        number, position = number + lower.count(b"\n", position, offset), offset
        if number != last:
            yield number
            last = number


def finding(hit: Hit, path: str) -> Finding:
    rule = RULES[hit.rule]
    message = rule.message + (f" (line {hit.pattern_line} of the patterns file)" if hit.pattern_line else "")
    return Finding(
        path,
        hit.line,
        rule.name,
        rule.severity,
        message,
        rule.remedy,
        hit.excerpt,
        hit.pattern_line,
        hit.mark,
    )
