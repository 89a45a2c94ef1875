"""The leak gate, which every file passes that skilld puts where other people get it."""

from collections.abc import Callable, Collection, Iterable, Mapping
from functools import cached_property
from typing import IO, TYPE_CHECKING

from skilld.base.paths import nearest_of, tilde
from skilld.base.problems import Severity, SkilldError
from skilld.checks.leaks.findings import Finding
from skilld.journal.steps import Provenance
from skilld.links.survey import Inputs

if TYPE_CHECKING:
    from skilld.checks.leaks.scan import Scan

Opener = Callable[[], IO[bytes]]


class LeakGate:
    """Scans the files that would leave. It loads the rules, which is slow, only if there are any."""

    def __init__(self, inputs: Inputs) -> None:
        self._inputs = inputs

    @cached_property
    def _scan(self) -> "Scan":
        from skilld.checks.leaks.scan import Scan

        return Scan(self._inputs, marks_secrets=True)

    def admit(
        self, top: str, files: Mapping[str, Opener], provenance: Provenance, present: Collection[str]
    ) -> list[Finding]:
        """Return the findings in these files, and raise for one that stops them.

        Each is given by its path below the real folder `top`. `present` has the paths of the files and
        folders that are there now. Their names and their lines are shared already, and stop nothing.
        """
        findings: list[Finding] = []
        for path, content in files.items():
            if self._scan.is_ignored(top, path):
                continue
            with content() as file:
                own = self._scan.single(top, path, file, named_from=nearest_of(path, present) or top)
            findings += own
            if stopping := [each for each in own if _stops(each, provenance)]:
                _refuse_new(stopping, self._scan.again(top, path) if path in present else ())
        return findings


class LeakError(SkilldError):
    """The gate has stopped a file."""

    def __init__(self, finding: Finding) -> None:
        part = f"its line {finding.line} " if finding.is_in_text else ""
        message = f"{tilde(finding.path)} would be shared, and {part}would leak: "
        super().__init__(
            "leak", finding.path, f"{message}{finding.message} ({finding.rule}).", finding.remedy
        )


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
