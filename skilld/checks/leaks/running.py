"""Runs the leak check on the shared files, on given paths or on what is staged, and reports the result."""

import argparse
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from skilld.base.git.commands import top_of, worktrees
from skilld.base.hanging import RemoteMounts
from skilld.base.lines import Group, Item, Style, single_line
from skilld.base.paths import absolute, real_path, tilde, within, within_any
from skilld.base.problems import (
    InputError,
    Problem,
    Remedy,
    Severity,
    any_error,
    error,
    problems_json,
    warning,
)
from skilld.base.requests import Command, RunCheck
from skilld.base.text import did_you_mean, plural
from skilld.checks.leaks.findings import Finding, finding_groups
from skilld.checks.leaks.patterns import Patterns
from skilld.checks.leaks.scan import Scan
from skilld.checks.leaks.scanner import RULES
from skilld.checks.model import CheckRun, Progress, Report
from skilld.checks.sarif import SarifResult, SarifRule, refuse_two_formats, to_sarif
from skilld.config import Config
from skilld.config.check_results import CheckStatus
from skilld.links.survey import Inputs
from skilld.skills.dismissals import with_dismissals
from skilld.skills.sources import Sources
from skilld.skills.tree import open_as_shared

_MOST_PROBLEMS = 200  # `status` reads them all


class LeakResult(NamedTuple):
    """The outcome of one run of the leak check."""

    scan: Scan
    tops: Sequence[str]  # the files and folders that it was asked to scan
    problems: Sequence[Problem]  # about the check itself

    def count_findings(self, severity: Severity) -> int:
        return sum(finding.severity is severity for finding in self.scan.findings)

    @property
    def doubtful_patterns(self) -> int:
        """How many patterns probably miss what they are meant to find."""
        return sum(each.code == "pattern-doubtful" and not each.dismissed for each in self.problems)

    def status(self, strict: bool = False) -> CheckStatus:
        missed_something = self.scan.not_scanned or any(each.code == "not-scanned" for each in self.problems)
        has_warnings = self.scan.findings or missed_something or self.doubtful_patterns
        if any_error(self.problems) or self.count_findings(Severity.ERROR) or (strict and has_warnings):
            return CheckStatus.FAILED
        return CheckStatus.OK if self.scan.files else CheckStatus.SKIPPED

    @property
    def summary(self) -> str:
        if not (self.tops or self.problems):
            return "nothing is shared"
        if not (self.scan.files or self.scan.not_scanned or self.problems):
            return "there was no text file to scan"
        counts = ", ".join(plural(self.count_findings(severity), severity) for severity in Severity)
        left = f"; {len(self.scan.not_scanned):,} not scanned" if self.scan.not_scanned else ""
        if self.doubtful_patterns:
            left += f"; {plural(self.doubtful_patterns, 'doubtful pattern')}"
        return f"{counts} in {plural(self.scan.files, 'file')}{left}"


def begin_scan(inputs: Inputs, patterns_file: str | None = None) -> Scan:
    """Return an empty scan with the config's settings. Raise if they or the patterns file are not valid."""
    settings = inputs.config.leaks
    for rule in settings.ignore_rules:
        if rule not in RULES:
            message = f'{tilde(inputs.places.config)}: `ignore_rules` in [leaks] cannot have "{rule}".'
            remedy = did_you_mean(rule, RULES, f"The rules are {', '.join(RULES)}.")
            raise InputError("config-invalid", inputs.places.config, message, remedy)
    mounts = RemoteMounts()
    shared = set(map(mounts.real, inputs.config.shared))
    private = {mounts.real(root.path) for root in inputs.config.roots} - shared
    patterns = Patterns(patterns_file or settings.patterns_file)
    return Scan(patterns, settings.ignore_rules, settings.ignore_paths, private)


def check_paths(inputs: Inputs, scan: Scan, paths: Sequence[str], progress: Progress = iter) -> LeakResult:
    """Scan these files and folders. Raise if one cannot be read."""
    for path in paths:
        if not _readable(path):
            raise InputError(
                "path-unreadable", path, f"{tilde(path)} is missing or cannot be read.", "Check the path."
            )
    for path in _outermost(paths):
        # `ignore_paths` and masking apply below the first of these that holds the path.
        tops = (*inputs.config.shared, os.getcwd(), os.path.dirname(path))
        top = next(top for top in tops if within(path, top)).rstrip("/")
        scan.folder(path, f"{inputs.places.cache}/leaks", progress, top)
    return LeakResult(scan, paths, _mark_dismissed(inputs, scan.patterns.problems))


def _mark_dismissed(inputs: Inputs, problems: Sequence[Problem]) -> Sequence[Problem]:
    """Mark the problems that are dismissed. They are about the check itself, so no sources are needed."""
    return with_dismissals(problems, inputs.policy, Sources(()))


def check_shared(inputs: Inputs, scan: Scan, progress: Progress = iter) -> LeakResult:
    """Scan everything that the config shares.

    What cannot be read is a problem, unless optional and absent.
    """
    config = inputs.config
    optional = {root.path: root.optional for root in config.roots if root.shared}
    unread = []
    mounts = RemoteMounts()
    readable = [path for path in config.shared if not mounts.hung_on_way_to(path) and _readable(path)]
    for path in config.shared:
        if path in readable:
            continue
        if not optional.get(path) or mounts.hung_on_way_to(path) or os.path.lexists(path):
            message = f"{tilde(path)} is missing or cannot be read, so it was not checked for leaks."
            is_root = path in optional  # otherwise it is one of the `[leaks] paths`
            kind = error if is_root else warning
            unread.append(kind("not-scanned", path, message, "Restore it, or take it out of the config."))
    leaks = check_paths(inputs, scan, readable, progress)
    return leaks._replace(problems=(*_mark_dismissed(inputs, unread), *leaks.problems))


def check_staged(inputs: Inputs, scan: Scan) -> LeakResult:
    """Scan what is staged in the checkout that holds the current folder."""
    top = top_of(".", in_hook=True)
    if top is None:
        raise InputError("not-a-checkout", ".", "This folder is not in a git checkout.", "Run it in one.")
    parts = _shared_parts(inputs.config, top)
    scan.staged(top, parts)
    return LeakResult(scan, [top], _mark_dismissed(inputs, scan.patterns.problems))


def _shared_parts(config: Config, top: str) -> set[str]:
    """Return the shared folders of this checkout, which may be a worktree of the one in the config."""
    shared = list(map(RemoteMounts().real, config.shared))
    return {top + path[len(tree) :] for tree in worktrees(top) for path in shared if within(path, tree)}


def _readable(path: str) -> bool:
    if os.path.isdir(path):
        return os.access(path, os.R_OK | os.X_OK)
    return os.path.isfile(path) and os.access(path, os.R_OK)


def _outermost(paths: Sequence[str]) -> list[str]:
    """Return the paths without those that repeat another, or lie inside another."""
    reals = {real_path(path): path for path in reversed(paths)}
    return [path for real, path in reversed(reals.items()) if not within_any(os.path.dirname(real), reals)]


def as_problems(leaks: LeakResult, open_leaks: Sequence[Problem]) -> list[Problem]:
    """Return the problems that are open after this scan. `open_leaks` are those from the scan before."""
    findings = sorted(leaks.scan.findings, key=lambda finding: finding.severity)
    problems = [*leaks.problems, *_leak_problems(findings[:_MOST_PROBLEMS])]
    for severity, count in Counter(finding.severity for finding in findings[_MOST_PROBLEMS:]).items():
        message = f"The shared files have {plural(count, f'more {severity}')}."
        subject = "more" if severity is Severity.ERROR else "more-warnings"
        remedy = Remedy("See them", RunCheck("leaks", verbose=True))
        problems.append(
            Problem(
                code="leak",
                severity=severity,
                subject=subject,
                message=message,
                remedy=remedy,
                drift=True,
                cases=count,
            )
        )
    # A leak that this scan could not look for stays open.
    if not leaks.scan.patterns.complete:
        return [*open_leaks, *problems]
    not_scanned = {problem.subject for problem in leaks.problems if problem.code == "not-scanned"}
    return [*(leak for leak in open_leaks if within_any(leak.subject, not_scanned)), *problems]


def leaks_still_in(inputs: Inputs, top: str, path: str) -> set[str]:
    """Scan one shared file again, and return the subject of each problem that it has now."""
    scan = begin_scan(inputs)
    if scan.is_spared(top, top, path):
        return set()
    with open_as_shared(path) as file:
        return {
            problem.subject for problem in _leak_problems(scan.single(scan.scanner(top), top, path, file))
        }


def _leak_problems(findings: Sequence[Finding]) -> Iterator[Problem]:
    """Yield a problem for each finding.

    Its subject has no line number, so that a leak which only moves is logged once.
    """
    counts: Counter[str] = Counter()
    for each in findings:
        subject = f"{each.path}#{'-'.join(filter(None, (each.rule, each.mark)))}"
        counts[subject] += 1
        if counts[subject] > 1:
            subject += f"-{counts[subject]}"
        yield Problem(
            code="leak",
            severity=each.severity,
            subject=subject,
            message=f"{tilde(each.path)}:{each.line}: {each.message}.",
            remedy=Remedy(each.remedy),
            drift=True,
        )


def run_and_report(request: CheckRun) -> Report:
    options = request.options
    _refuse_wrong_usage(options)
    leaks = _scan(request)
    scan = leaks.scan
    report = Report(
        status=leaks.status(options.strict),
        summary=leaks.summary,
        content={
            "findings": [finding.to_json() for finding in scan.findings],
            "files": scan.files,
            "read": scan.read,
            "not_scanned": [{"path": path, "reason": reason} for path, reason in scan.not_scanned],
            "private_roots": sorted(scan.left_out),
            "problems": problems_json(leaks.problems),
        },
        groups=_groups(leaks),
        problems=leaks.problems,
        document=_sarif(leaks) if options.sarif else None,
        incomplete=not scan.patterns.complete,
    )
    # Whoever reads the hook's output has typed `git commit`, and cannot add -v to that.
    if options.staged:
        return report._replace(see_all=f"See them all:  {Command('check leaks --staged -v')}")
    return report


def _refuse_wrong_usage(options: argparse.Namespace) -> None:
    refuse_two_formats(options)
    if options.paths and options.staged:
        raise InputError("usage", "staged", "--staged cannot go with a PATH.", "Give one of the two.")
    if "" in (options.patterns, *options.paths):
        raise InputError("usage", "path", "A path is empty.", "Check the variable that it came from.")


def _scan(request: CheckRun) -> LeakResult:
    """Scan what the options name. Only a scan of the shared files with the config's patterns is recorded."""
    inputs, options = request.inputs, request.options
    patterns = options.patterns and absolute(options.patterns)
    if options.staged:
        return check_staged(inputs, begin_scan(inputs, patterns))
    if options.paths:
        paths = list(map(absolute, options.paths))
        return check_paths(inputs, begin_scan(inputs, patterns), paths, request.progress)
    open_leaks = [each for each in request.results.problems.of(request.check) if each.code == "leak"]
    try:
        leaks = check_shared(inputs, begin_scan(inputs, patterns), request.progress)
    except InputError as failure:
        request.record(CheckStatus.FAILED, "it could not run", [*open_leaks, failure.problem])
        raise
    if not patterns:
        request.record(leaks.status(), leaks.summary, as_problems(leaks, open_leaks))
    return leaks


def _groups(leaks: LeakResult) -> list[Group]:
    label = "not scanned:", Style.WARN
    not_scanned = [
        Item(((f"{tilde(path)}: ", label, f" {reason}."),)) for path, reason in leaks.scan.not_scanned
    ]
    return [
        *finding_groups(leaks.scan.findings),
        Group(not_scanned, "not scanned"),
        *(
            single_line(
                f"{tilde(root)} is left out, as it is a root that is not shared. To scan it, name it."
            )
            for root in sorted(leaks.scan.left_out)
        ),
    ]


def _sarif(leaks: LeakResult) -> str:
    """Return the document. It holds nothing that was matched."""
    rules = (SarifRule(rule.name, rule.severity, rule.message, rule.remedy) for rule in RULES.values())
    results = (
        SarifResult(each.rule, each.severity, f"{each.message}. {each.remedy}", each.path, each.line)
        for each in leaks.scan.findings
    )
    notices = [
        f"{os.path.basename(path)} was not scanned: {reason}." for path, reason in leaks.scan.not_scanned
    ]
    complete = not any_error(leaks.problems)
    return to_sarif(rules, results, notices, complete, [os.getcwd(), *leaks.tops])
