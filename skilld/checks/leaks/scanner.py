"""Applies the rules and the patterns to one file: its name, its content, and all that is packed in it."""

import bisect
import hashlib
import re
from collections.abc import Collection, Iterable, Iterator
from itertools import chain
from typing import IO

import skilld
from skilld.base.files import stamp_of
from skilld.base.paths import tilde
from skilld.base.problems import Severity
from skilld.base.text import decode, decode_in_pieces, plural, wide_encoding
from skilld.base.unpacking import Entry, Unpacking, is_archive
from skilld.checks.leaks import host_details, hosts, secrets, traces
from skilld.checks.leaks.findings import PATTERN_RULE, SECRET_RULES, UNREAD_RULE, Finding
from skilld.checks.leaks.masking import mask
from skilld.checks.leaks.patterns import Patterns
from skilld.checks.leaks.rule import OR_MOVE_IT, Detector
from skilld.checks.scanning import Rule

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
_READABLE = re.compile(rb"[ -~]{16,}")
# An office document breaks its text wherever the style or the spelling check changes, even inside a word.
_BETWEEN_RUNS = re.compile(
    r"</([wa]:|)t>(?:<(?![wa]:(?:p|br|tab)\b|si\b|c\b)[^<>\n]*>){0,60}?<\1t(?: [^<>\n]*)?>"
)
_LONGEST_NAME = 200  # that a message has of an archive's entry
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

    def scan(self, file: IO[bytes], path: str, name: str = "") -> tuple[Finding, ...] | None:
        """Return the findings in a file of any size, or None if it is binary and has none.

        `path` is how they name the file. `name` is the part of its real path that others get to see.
        """
        in_name = tuple(_errors_in("its name", self._scan_text(name, path, self._detectors)))
        if is_archive(file):
            return (*in_name, *self._scan_archive(file, path))
        in_content = self._scan_content(file, path)
        return (in_name or None) if in_content is None else (*in_name, *in_content)

    def _scan_archive(self, file: IO[bytes], path: str) -> list[Finding]:
        findings: list[Finding] = []
        unpacking = Unpacking()
        for name, content, has_entries in chain(unpacking.entries(file), [Entry("", file, True)]):
            # An archive's own bytes hold its comments, but also repeat each entry that is not compressed.
            is_repeat = has_entries and any(each.is_secret for each in findings)
            if not is_repeat and (found := self._scan_content(content, path, name.endswith(".xml"))):
                findings += _errors_in(self._entry(name), found)
            if found := list(self._scan_text(name, path, self._detectors)):
                findings += _errors_in(f"the name of {self._entry(name)}", found)
        if unpacking.gaps:
            name, cause = unpacking.gaps[0]
            more = f" (and {plural(len(unpacking.gaps) - 1, 'other fault')})" if unpacking.gaps[1:] else ""
            message = f"{self._entry(name)} cannot be read whole, as {cause}{more}"
            remedy = "Check it yourself, or share its files unpacked."
            findings.append(Finding(path, 1, UNREAD_RULE, Severity.WARNING, message, remedy))
        return findings

    def _entry(self, name: str) -> str:
        return f"the archive's {mask(name, self.patterns)[:_LONGEST_NAME]}" if name else "the archive"

    def _scan_content(self, file: IO[bytes], path: str, is_xml: bool = False) -> list[Finding] | None:
        file.seek(0)
        head = file.read(_HEAD_BYTES)
        # Data can look like UTF-16 by chance, so such a file is first read as a binary one too.
        if b"\0" in head:
            # Only secrets are looked for, as the other rules would find too much in noise.
            if found := self._scan_pieces(_readable_pieces(file), path, secrets.DETECTORS):
                return [each._replace(line=1) for each in found]
            if not wide_encoding(head) or "\0" in decode(head):
                return None
        file.seek(0)
        pieces = decode_in_pieces(file, _PIECE)
        if is_xml:
            pieces = (_BETWEEN_RUNS.sub("", piece) for piece in pieces)
        return self._scan_pieces(pieces, path, self._detectors)

    def _scan_pieces(self, pieces: Iterable[str], path: str, detectors: Iterable[Detector]) -> list[Finding]:
        findings: dict[tuple[int, str, int], Finding] = {}
        lines_before, line_start = 0, ""
        for piece in pieces:
            text = line_start + piece
            for each in self._scan_text(text, path, detectors):
                line = lines_before + each.line
                findings.setdefault((line, each.rule, each.pattern_line), each._replace(line=line))
            lines_before += text.count("\n")
            line_start = text[-_OVERLAP:].rpartition("\n")[2]
        return list(findings.values())

    def _scan_text(self, text: str, path: str, detectors: Iterable[Detector]) -> Iterator[Finding]:
        lines = text.split("\n")
        found = _detect(detectors, text, lines)
        line_starts: list[int] = []
        for pattern_line, offset in self.patterns.search(text, tilde(path)):
            line_starts = line_starts or [match.end() for match in re.finditer("\n", text)]
            found.setdefault(bisect.bisect_right(line_starts, offset), {})[PATTERN_RULE, pattern_line] = ""
        for number in sorted(found):
            yield from self._findings(path, number + 1, lines[number], found[number])

    def _findings(self, path: str, number: int, line: str, found: _Matches) -> Iterator[Finding]:
        """Yield those of one line, without those that are allowed, ignored or covered by another rule."""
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
                rule = RULES[name]
                source = f" (line {pattern_line} of the patterns file)" if pattern_line else ""
                yield Finding(
                    path=path,
                    line=number,
                    rule=name,
                    severity=rule.severity,
                    message=rule.message + source,
                    remedy=rule.remedy,
                    excerpt="" if masked else matched[:120],
                    pattern_line=pattern_line,
                    mark=mark,
                )


def _errors_in(place: str, findings: Iterable[Finding]) -> Iterator[Finding]:
    """Say where these are. Warnings are dropped, as every office document is full of ids."""
    for each in findings:
        if each.severity is Severity.ERROR:
            yield each._replace(message=f"{each.message}, in {place}", is_in_text=False)


def _readable_pieces(file: IO[bytes]) -> Iterator[str]:
    """Yield the runs of plain text in a binary file, each on a line of its own."""
    file.seek(0)
    end = b""
    while piece := file.read(_PIECE):
        yield b"\n".join((*_READABLE.findall(end + piece), b"")).decode()
        end = piece[-_OVERLAP:]


def _detect(detectors: Iterable[Detector], text: str, lines: list[str]) -> dict[int, _Matches]:
    """Return what the detectors find, by the index of the line."""
    found: dict[int, _Matches] = {}
    lower = text.encode(errors="replace").lower()
    for detector in detectors:
        for number in _lines_with_a_clue(detector, lower):
            if match := next(detector.matches("\n".join(lines[number : number + detector.lines])), None):
                found.setdefault(number, {}).setdefault((detector.rule.name, 0), match[0])
    return found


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
