"""Applies the rules and the patterns to one text."""

import bisect
import hashlib
import re
from collections.abc import Collection, Iterable, Iterator
from typing import IO

import skilld
from skilld.base.files import stamp_of
from skilld.base.problems import Severity
from skilld.base.text import decode, decode_in_pieces, wide_encoding
from skilld.checks.leaks import host_details, hosts, secrets, traces
from skilld.checks.leaks.findings import PATTERN_RULE, SECRET_RULES, Finding, Hit
from skilld.checks.leaks.masking import mask
from skilld.checks.leaks.patterns import Patterns
from skilld.checks.leaks.rule import OR_MOVE_IT, Detector, Rule

_BUILT_IN = (*secrets.DETECTORS, *hosts.DETECTORS, *traces.DETECTORS)
_PATTERN = Rule(
    name=PATTERN_RULE,
    severity=Severity.ERROR,
    message="A match of a private pattern",
    remedy=f"Remove it, {OR_MOVE_IT}",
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
_TOKEN_DETECTORS = [each for each in secrets.DETECTORS if each.rule is secrets.TOKEN]
_READABLE = re.compile(rb"[ -~]{20,}")
_HEAD_BYTES = 8000
_PIECE = 4 << 20  # how much of a file is in memory at a time
_OVERLAP = 4000  # how much of a piece is scanned again with the next, where a line goes on

_Matches = dict[tuple[str, int], str]  # what matched, by the rule and the private pattern's line number, or 0


class Scanner:
    """Finds leaks with the built-in rules, this machine's details and the private patterns."""

    def __init__(
        self,
        details: host_details.HostDetails,
        patterns: Patterns,
        ignored: Collection[str],
        marks_secrets: bool = False,
    ) -> None:
        """With `marks_secrets`, a line with a secret gets a mark too. Such hits must never be stored."""
        self.patterns = patterns
        self._ignored = ignored
        self._marks_secrets = marks_secrets
        self._detectors = (*host_details.detectors_for(details), *_BUILT_IN)
        settings = (
            skilld.__version__,
            details,
            patterns.digest,
            sorted(ignored),
            stamp_of(__file__),
        )
        self.digest = hashlib.sha256(ascii(settings).encode()).hexdigest()  # of all that a result depends on

    def scan(self, file: IO[bytes], where: str) -> list[Hit] | None:
        """Return the hits in a file of any size, or None if it is binary and has none.

        `where` names the file in a message.
        """
        binary = is_binary(file.read(_HEAD_BYTES))
        file.seek(0)
        if binary:
            return self._scan_binary(file)
        hits: dict[tuple[int, str, int], Hit] = {}
        lines_before, line_start = 0, ""
        for piece in decode_in_pieces(file, _PIECE):
            text = line_start + piece
            for hit in self._scan_text(text, where):
                hits.setdefault((lines_before + hit.line, hit.rule, hit.pattern_line), hit)
            lines_before += text.count("\n")
            line_start = text[-_OVERLAP:].rpartition("\n")[2]
        return [hit._replace(line=line) for (line, _, _), hit in hits.items()]

    def _scan_binary(self, file: IO[bytes]) -> list[Hit] | None:
        """Return a hit for the first token in a binary file. Other rules would find too much in noise."""
        end = b""
        while piece := file.read(_PIECE):
            text = b"\n".join(_READABLE.findall(end + piece)).decode()
            lines = text.split("\n")
            for number, found in _detect(_TOKEN_DETECTORS, text, lines).items():
                for hit in self._hits(1, lines[number], found):
                    return [hit]
            end = piece[-_OVERLAP:]
        return None

    def _scan_text(self, text: str, where: str) -> Iterator[Hit]:
        lines = text.split("\n")
        found = _detect(self._detectors, text, lines)
        line_starts: list[int] = []
        for pattern_line, offset in self.patterns.search(text, where):
            line_starts = line_starts or [match.end() for match in re.finditer("\n", text)]
            found.setdefault(bisect.bisect_right(line_starts, offset), {})[PATTERN_RULE, pattern_line] = ""
        for number in sorted(found):
            yield from self._hits(number + 1, lines[number], found[number])

    def _hits(self, number: int, line: str, found: _Matches) -> Iterator[Hit]:
        """Yield the hits of one line, without those that are allowed, ignored or covered by another rule."""
        names = {name for name, _ in found}
        masked = not self.patterns.complete or not names.isdisjoint(SECRET_RULES) or mask(line) != line

        spared = set(self._ignored)
        if allow := _ALLOW.search(line):
            listed_rules = allow[1]
            spared.update(names if listed_rules is None else re.split("[, ]+", listed_rules))
        spared |= {_COVERS.get(name, "") for name in names - set(self._ignored)}

        # A stored hash of a masked line would let its secret be guessed at.
        digest = hashlib.sha256(line.strip().encode(errors="replace")).hexdigest()
        mark = digest if self._marks_secrets else "" if masked else digest[:8]
        for (name, pattern_line), matched in found.items():
            if name not in spared:
                excerpt = "" if masked else matched[:120]
                yield Hit(line=number, rule=name, excerpt=excerpt, pattern_line=pattern_line, mark=mark)


def _detect(detectors: Iterable[Detector], text: str, lines: list[str]) -> dict[int, _Matches]:
    """Return what the detectors find, by the index of the line."""
    found: dict[int, _Matches] = {}
    lower = text.encode(errors="replace").lower()
    for detector in detectors:
        for number in _lines_with_a_clue(detector, lower):
            if match := next(detector.matches("\n".join(lines[number : number + detector.lines])), None):
                found.setdefault(number, {}).setdefault((detector.rule.name, 0), match[0])
    return found


def is_binary(head: bytes) -> bool:
    """Tell whether the start of a file has a NUL byte, and is not text in UTF-16 or the like."""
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
