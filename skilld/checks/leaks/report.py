"""Runs the scan that the options ask for, and turns its result into a report."""

import argparse
import os

from skilld.checks.leaks import running
from skilld.checks.leaks.findings import finding_groups
from skilld.checks.leaks.running import LeakResult
from skilld.checks.leaks.scanner import RULES
from skilld.checks.model import Report, Request
from skilld.checks.results import CheckStatus
from skilld.checks.sarif import SarifResult, SarifRule, refuse_two_formats, to_sarif
from skilld.lines import Group, Item, Style, single_line
from skilld.problems import InputError, any_error, problems_json
from skilld.requests import Command
from skilld.system.paths import absolute, tilde


def run_and_report(request: Request) -> Report:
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


def _scan(request: Request) -> LeakResult:
    """Scan what the options name. Only a scan of the shared files with the config's patterns is recorded."""
    inputs, options = request.inputs, request.options
    patterns = options.patterns and absolute(options.patterns)
    if options.staged:
        return running.check_staged(inputs, running.begin_scan(inputs, patterns))
    if options.paths:
        paths = list(map(absolute, options.paths))
        return running.check_paths(inputs, running.begin_scan(inputs, patterns), paths, request.progress)
    open_leaks = [each for each in request.results.problems.of(request.check) if each.code == "leak"]
    try:
        leaks = running.check_shared(inputs, running.begin_scan(inputs, patterns), request.progress)
    except InputError as failure:
        request.record(CheckStatus.FAILED, "it could not run", [*open_leaks, failure.problem])
        raise
    if not patterns:
        request.record(leaks.status(), leaks.summary, running.as_problems(leaks, open_leaks))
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
