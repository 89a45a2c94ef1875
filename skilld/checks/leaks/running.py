"""Runs the leak check on the shared files, on given paths or on what is staged, and reports the result."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence

from skilld.base.git.commands import top_of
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
from skilld.base.text import plural
from skilld.checks.leaks.findings import Finding, finding_groups
from skilld.checks.leaks.scan import Scan
from skilld.checks.leaks.scanner import RULES
from skilld.checks.model import CheckRun, Report
from skilld.checks.scanning import Sarif, SarifResult, given_paths
from skilld.config import Config
from skilld.config.check_results import CheckStatus
from skilld.links.survey import Inputs
from skilld.skills.dismissals import with_dismissals
from skilld.skills.sources import Sources

_MOST_PROBLEMS = 200  # `status` reads them all


def _status(scan: Scan, strict: bool = False) -> CheckStatus:
    missed_something = scan.not_scanned or any(each.code == "not-scanned" for each in scan.problems)
    has_warnings = scan.findings or missed_something or _doubtful_patterns(scan)
    if any_error(scan.problems) or _count(scan, Severity.ERROR) or (strict and has_warnings):
        return CheckStatus.FAILED
    return CheckStatus.OK if scan.files else CheckStatus.SKIPPED


def _summary(scan: Scan) -> str:
    if not (scan.files or scan.not_scanned or scan.problems):
        return "there was no text file to scan" if scan.tops else "nothing is shared"
    counts = ", ".join(plural(_count(scan, severity), severity) for severity in Severity)
    left = f"; {len(scan.not_scanned):,} not scanned" if scan.not_scanned else ""
    if doubtful := _doubtful_patterns(scan):
        left += f"; {plural(doubtful, 'doubtful pattern')}"
    return f"{counts} in {plural(scan.files, 'file')}{left}"


def _count(scan: Scan, severity: Severity) -> int:
    return sum(finding.severity is severity for finding in scan.findings)


def _doubtful_patterns(scan: Scan) -> int:
    """Return how many patterns probably miss what they are meant to find."""
    return sum(each.code == "pattern-doubtful" and not each.dismissed for each in scan.problems)


def _scan(request: CheckRun, paths: Sequence[str]) -> Scan:
    """Scan what is staged, or these paths, or else everything that the config shares."""
    inputs, options = request.inputs, request.options
    scan = Scan(inputs, options.patterns and absolute(options.patterns))
    if options.staged:
        if (checkout := top_of(".", in_hook=True)) is None:
            raise InputError("not-a-checkout", ".", "This folder is not in a git checkout.", "Run it in one.")
        scan.staged(checkout)
    else:
        for path in _outermost(paths or list(_readable_shared(inputs.config, scan))):
            # `ignore_paths` and masking apply below the first of these that holds the path.
            tops = (*inputs.config.shared, os.getcwd(), os.path.dirname(path))
            scan.folder(path, next(top for top in tops if within(path, top)).rstrip("/"), request.progress)
    scan.findings = [
        each for each in scan.findings if each.is_secret or not request.is_accepted(each.rule, each.path)
    ]
    # The problems are about the check itself, so no sources are needed.
    scan.problems = list(with_dismissals(scan.problems, inputs.policy, Sources(())))
    return scan


def _readable_shared(config: Config, scan: Scan) -> Iterator[str]:
    """Yield each shared path that can be read. Any other is a problem, unless it is optional and absent."""
    optional = {root.path: root.optional for root in config.roots if root.shared}
    mounts = RemoteMounts()
    for path in config.shared:
        hangs = mounts.hung_on_way_to(path)
        if not hangs and _is_readable(path):
            yield path
        elif hangs or not optional.get(path) or os.path.lexists(path):
            message = f"{tilde(path)} is missing or cannot be read, so it was not checked for leaks."
            is_root = path in optional  # otherwise it is one of the `[leaks] paths`
            kind = error if is_root else warning
            remedy = "Restore it, or take it out of the config."
            scan.problems.append(kind("not-scanned", path, message, remedy))


def _is_readable(path: str) -> bool:
    if os.path.isdir(path):
        return os.access(path, os.R_OK | os.X_OK)
    return os.path.isfile(path) and os.access(path, os.R_OK)


def _outermost(paths: Sequence[str]) -> list[str]:
    """Return the paths without those that repeat another, or lie inside another."""
    reals = {real_path(path): path for path in reversed(paths)}
    return [path for real, path in reversed(reals.items()) if not within_any(os.path.dirname(real), reals)]


def _open_problems(scan: Scan, open_leaks: Sequence[Problem]) -> list[Problem]:
    """Return the problems that are open after this scan. `open_leaks` are those from the scan before."""
    findings = sorted(scan.findings, key=lambda finding: finding.severity)
    problems = [*scan.problems, *_leak_problems(findings[:_MOST_PROBLEMS])]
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
    if not scan.patterns.complete:
        return [*open_leaks, *problems]
    not_scanned = {problem.subject for problem in scan.problems if problem.code == "not-scanned"}
    return [*(leak for leak in open_leaks if within_any(leak.subject, not_scanned)), *problems]


def leaks_still_in(inputs: Inputs, top: str, path: str) -> set[str]:
    """Scan one shared file again, and return the subject of each problem that it has now."""
    scan = Scan(inputs)
    findings = () if scan.is_spared(top, top, path) else scan.again(top, path)
    return {problem.subject for problem in _leak_problems(findings)}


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
    paths = given_paths(options, _is_readable)
    if paths and options.staged:
        raise InputError("usage", "staged", "--staged cannot go with a PATH.", "Give one of the two.")
    scan = _scan(request, paths) if paths or options.staged or options.patterns else _scan_and_record(request)
    report = Report(
        status=_status(scan, options.strict),
        summary=_summary(scan),
        content={
            "findings": [finding.to_json() for finding in scan.findings],
            "files": scan.files,
            "read": scan.read,
            "not_scanned": [{"path": path, "reason": reason} for path, reason in scan.not_scanned],
            "private_roots": sorted(scan.left_out),
            "problems": problems_json(scan.problems),
        },
        groups=_groups(scan),
        problems=scan.problems,
        sarif=_sarif(scan) if options.sarif else None,
        incomplete=not scan.patterns.complete,
    )
    # Whoever reads the hook's output has typed `git commit`, and cannot add -v to that.
    if options.staged:
        return report._replace(see_all=f"See them all:  {Command('check leaks --staged -v')}")
    return report


def _scan_and_record(request: CheckRun) -> Scan:
    """Only a scan of the shared files with the config's patterns is recorded."""
    open_leaks = [each for each in request.results.problems.of(request.check) if each.code == "leak"]
    try:
        scan = _scan(request, ())
    except InputError as failure:
        request.record(CheckStatus.FAILED, "it could not run", [*open_leaks, failure.problem])
        raise
    request.record(_status(scan), _summary(scan), _open_problems(scan, open_leaks))
    return scan


def _groups(scan: Scan) -> list[Group]:
    label = "not scanned:", Style.WARN
    not_scanned = [Item(((f"{tilde(path)}: ", label, f" {reason}."),)) for path, reason in scan.not_scanned]
    return [
        *finding_groups(scan.findings),
        Group(not_scanned, "not scanned"),
        *(
            single_line(
                f"{tilde(root)} is left out, as it is a root that is not shared. To scan it, name it."
            )
            for root in sorted(scan.left_out)
        ),
    ]


def _sarif(scan: Scan) -> Sarif:
    results = [
        SarifResult(each.rule, each.severity, f"{each.message}. {each.remedy}", each.path, each.line)
        for each in scan.findings
    ]
    notices = [f"{os.path.basename(path)} was not scanned: {reason}." for path, reason in scan.not_scanned]
    complete = not any_error(scan.problems)
    return Sarif(list(RULES.values()), results, notices, complete, [os.getcwd(), *scan.tops])
