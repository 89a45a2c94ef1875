"""Runs the leak check over the shared files, some paths or what is staged, and words the findings."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from skilld.catalog.dismissals import with_dismissals
from skilld.catalog.resolve import Catalog
from skilld.checks.leaks.findings import Finding
from skilld.checks.leaks.patterns import Patterns
from skilld.checks.leaks.scan import MOST_BYTES, Progress, Scan
from skilld.checks.leaks.scanner import RULES
from skilld.checks.results import CheckStatus
from skilld.config import Config
from skilld.git.commands import top_of, worktrees
from skilld.problems import InputError, Problem, Severity, any_error, error, warning
from skilld.reconcile.survey import Inputs
from skilld.system.files import read_file
from skilld.system.hanging import Mounts
from skilld.system.paths import read_link, tilde, within, within_any
from skilld.text import did_you_mean, plural

_MOST_PROBLEMS = 200  # `status` reads them all


class Leaks(NamedTuple):
    scan: Scan
    tops: Sequence[str]
    problems: Sequence[Problem]  # about the check itself

    def tally(self, severity: Severity) -> int:
        return sum(finding.severity is severity for finding in self.scan.findings)

    def status(self, strict: bool = False) -> CheckStatus:
        doubts = (
            self.scan.findings or self.scan.not_scanned or any(p.code == "not-scanned" for p in self.problems)
        )
        if any_error(self.problems) or self.tally(Severity.ERROR) or (strict and doubts):
            return CheckStatus.FAILED
        return CheckStatus.OK if self.scan.files else CheckStatus.SKIPPED

    @property
    def summary(self) -> str:
        if not (self.tops or self.problems):
            return "nothing is shared"
        if not (self.scan.files or self.scan.not_scanned or self.problems):
            return "there was no text file to scan"
        counts = ", ".join(plural(self.tally(severity), severity) for severity in Severity)
        left = f"; {len(self.scan.not_scanned):,} not scanned" if self.scan.not_scanned else ""
        return f"{counts} in {plural(self.scan.files, 'file')}{left}"


def begin_scan(inputs: Inputs, patterns_file: str | None = None) -> Scan:
    settings = inputs.config.leaks
    for rule in settings.ignore_rules:
        if rule not in RULES:
            message = f'{tilde(inputs.places.config)}: `ignore_rules` in [leaks] cannot have "{rule}".'
            remedy = did_you_mean(rule, RULES, f"The rules are {', '.join(RULES)}.")
            raise InputError("config-invalid", inputs.places.config, message, remedy)
    mounts = Mounts()
    shared = set(map(mounts.real, inputs.config.shared))
    private = {mounts.real(root.path) for root in inputs.config.roots} - shared
    patterns = Patterns(patterns_file or settings.patterns_file)
    return Scan(patterns, settings.ignore_rules, settings.ignore_paths, private)


def check_paths(inputs: Inputs, scan: Scan, paths: Sequence[str], progress: Progress = iter) -> Leaks:
    for path in paths:
        if not _readable(path):
            raise InputError(
                "path-unreadable", path, f"{tilde(path)} is missing or cannot be read.", "Check the path."
            )
    for path in _outermost(paths):
        tops = (*inputs.config.shared, os.getcwd(), os.path.dirname(path))
        scan.folder(
            path,
            f"{inputs.places.cache}/leaks",
            progress,
            next(top for top in tops if within(path, top)).rstrip("/"),
        )
    return Leaks(scan, paths, _own_problems(inputs, scan.patterns.problems))


def _own_problems(inputs: Inputs, problems: Sequence[Problem]) -> Sequence[Problem]:
    """Mark those that are dismissed. They are about the check itself, and never about one skill."""
    return with_dismissals(problems, inputs.policy, Catalog(()))


def check_shared(inputs: Inputs, scan: Scan, progress: Progress = iter) -> Leaks:
    config = inputs.config
    optional = {root.path: root.optional for root in config.roots if root.shared}
    unread = []
    mounts = Mounts()
    readable = [path for path in config.shared if not mounts.hung_on_way_to(path) and _readable(path)]
    for path in (path for path in config.shared if path not in readable):
        if not optional.get(path) or mounts.hung_on_way_to(path) or os.path.lexists(path):
            message = f"{tilde(path)} is missing or cannot be read, so it was not checked for leaks."
            kind = error if path in optional else warning
            unread.append(kind("not-scanned", path, message, "Restore it, or take it out of the config."))
    leaks = check_paths(inputs, scan, readable, progress)
    return leaks._replace(problems=(*_own_problems(inputs, unread), *leaks.problems))


def check_staged(inputs: Inputs, scan: Scan) -> Leaks:
    top = top_of(".", in_hook=True)
    if top is None:
        raise InputError("not-a-checkout", ".", "This folder is not in a git checkout.", "Run it in one.")
    parts = _shared_parts(inputs.config, top)
    scan.staged(top, parts)
    return Leaks(scan, [top], _own_problems(inputs, scan.patterns.problems))


def _shared_parts(config: Config, top: str) -> set[str]:
    """The shared folders of this checkout, which may be a worktree of the one in the config."""
    shared = list(map(Mounts().real, config.shared))
    return {top + path[len(tree) :] for tree in worktrees(top) for path in shared if within(path, tree)}


def _readable(path: str) -> bool:
    return (
        os.access(path, os.R_OK | os.X_OK)
        if os.path.isdir(path)
        else os.path.isfile(path) and os.access(path, os.R_OK)
    )


def _outermost(paths: Sequence[str]) -> list[str]:
    reals = {os.path.realpath(path): path for path in reversed(paths)}
    return [path for real, path in reversed(reals.items()) if not within_any(os.path.dirname(real), reals)]


def as_problems(leaks: Leaks, open_leaks: Sequence[Problem]) -> list[Problem]:
    """Return the problems that are open after this scan. `open_leaks` are those from the scan before."""
    findings = sorted(leaks.scan.findings, key=lambda finding: finding.severity)
    problems = [*leaks.problems, *_leak_problems(findings[:_MOST_PROBLEMS])]
    for severity, count in Counter(finding.severity for finding in findings[_MOST_PROBLEMS:]).items():
        message = f"The shared files have {plural(count, f'more {severity}')}."
        subject = "more" if severity is Severity.ERROR else "more-warnings"
        remedy = "See them:  skilld check leaks -v"
        problems.append(Problem("leak", severity, subject, message, remedy, drift=True, cases=count))
    # A leak is not fixed because it could not be looked for.
    unseen = {problem.subject for problem in leaks.problems if problem.code == "not-scanned"}

    return [
        *(p for p in open_leaks if within_any(p.subject, unseen) or not leaks.scan.patterns.complete),
        *problems,
    ]


def leaks_in_draft(inputs: Inputs, content: bytes, path: str) -> list[Finding]:
    """Scan content that is about to be written to this path, if the path is shared."""
    real = os.path.realpath(path)
    top = next((top for top in map(Mounts().real, inputs.config.shared) if within(real, top)), None)
    return begin_scan(inputs).draft(top, real, content) if top else []


def leaks_still_in(inputs: Inputs, top: str, path: str) -> set[str]:
    """Scan one shared file again, and return the subject of each problem that it has now."""
    content = os.fsencode(read_link(path) or "") or read_file(path, MOST_BYTES)
    return {problem.subject for problem in _leak_problems(begin_scan(inputs).draft(top, path, content))}


def _leak_problems(findings: Sequence[Finding]) -> Iterator[Problem]:
    """The subject has no line number, so that a leak which only moves is logged once."""
    counts: Counter[str] = Counter()
    for each in findings:
        subject = f"{each.path}#{'-'.join(filter(None, (each.rule, each.mark)))}"
        counts[subject] += 1
        subject += f"-{counts[subject]}" if counts[subject] > 1 else ""
        yield Problem(
            "leak",
            each.severity,
            subject,
            f"{tilde(each.path)}:{each.line}: {each.message}.",
            each.remedy,
            True,
        )
