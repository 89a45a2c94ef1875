"""`skilld check leaks`."""

import argparse
import json
import os
import sys
from typing import TYPE_CHECKING

from skilld.checks.results import CheckStatus
from skilld.cli import output
from skilld.cli.checks import Report
from skilld.cli.common import problems_json
from skilld.cli.output import Style
from skilld.cli.parser import see_all
from skilld.engine.inputs import Accept, load_inputs
from skilld.engine.store import Store
from skilld.problems import InputError, Severity
from skilld.system.paths import absolute, tilde

if TYPE_CHECKING:
    from collections.abc import Iterable

    from skilld.checks.leaks import Finding
    from skilld.checks.leaks.running import Leaks

DESCRIPTION = """Look for host details and secrets in the shared roots, or in the given paths.
To accept one line, put a comment with `skilld:allow` on it."""
EXAMPLE = """skilld check leaks
skilld check leaks --strict --sarif skills/ > leaks.sarif   # in CI, with no config"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", metavar="PATH", nargs="*", help="a file or folder to scan instead")
    parser.add_argument("--staged", action="store_true", help="scan what is staged in this git checkout")
    parser.add_argument("--strict", action="store_true", help="exit 1 on warnings too")
    parser.add_argument("--patterns", metavar="FILE", help="use this patterns file")
    parser.add_argument("--sarif", action="store_true", help="print the result as SARIF")


def perform(arguments: argparse.Namespace, store: Store) -> Report:
    for one, other in (("json", "sarif"), ("paths", "staged")):
        if getattr(arguments, one) and getattr(arguments, other):
            raise InputError(
                "usage", other, f"--{other} cannot go with {one.upper()}.", "Give one of the two."
            )
    if "" in (arguments.patterns, *arguments.paths):
        raise InputError("usage", "path", "A path is empty.", "Check the variable that it came from.")
    leaks = _scan(arguments, store)
    more = see_all(arguments)
    if more and arguments.staged:  # whoever reads this has typed `git commit`
        more = "See them all:  skilld check leaks --staged -v"
    content = {
        "findings": [finding.to_json() for finding in leaks.scan.findings],
        "files": leaks.scan.files,
        "read": leaks.scan.read,
        "not_scanned": [{"path": path, "reason": reason} for path, reason in leaks.scan.not_scanned],
        "private_roots": sorted(leaks.scan.left_out),
        "problems": problems_json(leaks.problems),
    }
    return Report(
        leaks.status(arguments.strict),
        leaks.summary,
        content,
        lambda: _print_sarif(leaks) if arguments.sarif else _print(leaks, more),
        incomplete=not leaks.scan.patterns.complete,
    )


def _scan(arguments: argparse.Namespace, store: Store) -> "Leaks":
    from skilld.checks.leaks import running as leaks

    patterns = arguments.patterns and absolute(arguments.patterns)
    if arguments.paths or arguments.staged:
        inputs = load_inputs(store, Accept.OTHER_CONFIG)
        scan = leaks.begin_scan(inputs, patterns)
        if arguments.staged:
            return leaks.check_staged(inputs, scan)
        return leaks.check_paths(inputs, scan, list(map(absolute, arguments.paths)), output.progress)
    inputs = load_inputs(store, Accept.LAST_GOOD if arguments.for_daemon else Accept.NOTHING)
    quietly = arguments.for_daemon == "change"
    try:
        result = leaks.check_shared(inputs, leaks.begin_scan(inputs, patterns), output.progress)
    except InputError as failure:
        still_open = [each for each in store.problems.load().get("leaks", ()) if each.code == "leak"]
        leaks.record(store, CheckStatus.FAILED, "it could not run", [*still_open, failure.problem], quietly)
        raise
    if not patterns:
        leaks.record(store, result.status(), result.summary, leaks.as_problems(result, store), quietly)
    return result


def print_findings(findings: "Iterable[Finding]", see_all: str | None) -> None:
    """Print the findings rule by rule, errors first."""

    def show(each: "Finding") -> None:
        style = Style.BAD if each.severity is Severity.ERROR else Style.WARN
        excerpt = f": {each.excerpt}" if each.excerpt else "."
        output.line(
            f"{tilde(each.path)}:{each.line}: ",
            (f"{each.severity} {each.rule}:", style),
            f" {each.message}{excerpt}",
        )
        output.line("  ", each.remedy)

    output.grouped(sorted(findings, key=lambda each: each.severity), lambda each: each.rule, show, see_all)


def _print(leaks: "Leaks", see_all: str | None) -> None:
    def show(left_out: tuple[str, str]) -> None:
        output.line(f"{tilde(left_out[0])}: ", ("not scanned:", Style.WARN), f" {left_out[1]}.")

    print_findings(leaks.scan.findings, see_all)
    output.grouped(leaks.scan.not_scanned, lambda _: "not scanned", show, see_all)
    for root in sorted(leaks.scan.left_out):
        output.line(f"{tilde(root)} is left out, as it is a root that is not shared. To scan it, name it.")
    sys.stdout.flush()
    output.problems(leaks.problems, sys.stderr)


def _print_sarif(leaks: "Leaks") -> None:
    from skilld.checks.leaks.sarif import to_sarif

    notices = [
        f"{os.path.basename(path)} was not scanned: {reason}." for path, reason in leaks.scan.not_scanned
    ]
    complete = not any(problem.severity is Severity.ERROR for problem in leaks.problems)
    sys.stdout.write(
        json.dumps(to_sarif(leaks.scan.findings, notices, complete, [os.getcwd(), *leaks.tops])) + "\n"
    )
    output.problems(leaks.problems, sys.stderr)
