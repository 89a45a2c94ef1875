"""The leak gate, which every file passes that skilld puts where other people get it."""

import os
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from typing import IO, TYPE_CHECKING

from skilld.base.paths import tilde
from skilld.base.problems import Severity, SkilldError
from skilld.checks.leaks.findings import Finding
from skilld.journal.steps import Provenance
from skilld.links.survey import Inputs

if TYPE_CHECKING:
    from skilld.checks.leaks.scan import Scan
    from skilld.checks.leaks.scanner import Scanner

Opener = Callable[[], IO[bytes]]


class LeakGate:
    """Scans the files that would leave. It loads the rules, which is slow, only if there are any."""

    def __init__(self, inputs: Inputs) -> None:
        self._inputs = inputs
        self._scanners: dict[str, Scanner] = {}

    @cached_property
    def _scan(self) -> "Scan":
        from skilld.checks.leaks.running import begin_scan

        return begin_scan(self._inputs)

    def admit(
        self, top: str, files: Mapping[str, Opener], provenance: Provenance, present: Mapping[str, Opener]
    ) -> list[Finding]:
        """Return the findings in these files, and raise for one that stops them.

        Each is given by its path below the real folder `top`. `present` has the files that are at those paths
        now. A line that such a file has already is shared already, and stops nothing.
        """
        findings: list[Finding] = []
        for path, content in files.items():
            if self._scan.is_ignored(top, path):
                continue
            own = self._findings(top, path, content)
            findings += own
            if stopping := [each for each in own if _stops(each, provenance)]:
                _refuse_new(stopping, self._findings(top, path, present[path]) if path in present else ())
        return findings

    def _findings(self, top: str, path: str, content: Opener) -> list[Finding]:
        if top not in self._scanners:
            self._scanners[top] = self._scan.scanner(top if os.path.isdir(top) else "/", marks_secrets=True)
        with content() as file:
            return self._scan.single(self._scanners[top], top, path, file)


class LeakError(SkilldError):
    """The gate has stopped a file."""

    def __init__(self, finding: Finding) -> None:
        path = finding.path
        message = f"{tilde(path)} would be shared, and its line {finding.line} would leak: "
        super().__init__("leak", path, f"{message}{finding.message} ({finding.rule}).", finding.remedy)


def _refuse_new(findings: Iterable[Finding], shared_already: Iterable[Finding]) -> None:
    known = [(each.rule, each.mark) for each in shared_already]
    for each in findings:
        if (each.rule, each.mark) not in known:
            raise LeakError(each)
        known.remove((each.rule, each.mark))


def _stops(finding: Finding, provenance: Provenance) -> bool:
    if provenance is Provenance.OWN:
        return finding.severity is Severity.ERROR
    return finding.is_secret or (provenance is Provenance.RETURNING and finding.rule.startswith("own-"))
