"""The leak gate, which every file passes that skilld puts where other people get it."""

import os
from collections.abc import Callable, Iterable, Mapping
from enum import Enum, auto
from functools import cached_property
from typing import IO, TYPE_CHECKING

from skilld.checks.leaks.findings import Finding
from skilld.problems import Severity, SkilldError
from skilld.reconcile.survey import Inputs
from skilld.system.paths import tilde

if TYPE_CHECKING:
    from skilld.checks.leaks.scan import Scan
    from skilld.checks.leaks.scanner import Scanner

Opener = Callable[[], IO[bytes]]


class Provenance(Enum):
    """Where content comes from, which decides the findings that stop it. A secret always does."""

    OWN = auto()  # it is shared for the first time, so every error stops it
    RETURNING = auto()  # it was in that place before, so beside a secret only this machine's own details do
    OTHER = auto()  # it is somebody else's, or goes to an app of the user's own

    def is_stopped_by(self, finding: Finding) -> bool:
        if self is Provenance.OWN:
            return finding.severity is Severity.ERROR
        return finding.is_secret or (self is Provenance.RETURNING and finding.rule.startswith("own-"))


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
            if stopping := [each for each in own if provenance.is_stopped_by(each)]:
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
