"""`skilld check`."""

import argparse
import functools
import os
import sys
from contextlib import suppress

from skilld.checks.results import CheckStatus, overall
from skilld.cli import output
from skilld.cli.checks import Report, discovery, leaks, links, lint
from skilld.cli.common import open_store, problems_json
from skilld.cli.output import Style
from skilld.cli.parser import add_json, add_verbose, subcommand
from skilld.engine.store import Store
from skilld.problems import InputError

DESCRIPTION = "Run one check, or with no name all of them. No link changes. It exits 1 if a check fails."
EXAMPLE = """skilld check
skilld check lint"""
_CHECKS = {"links": links, "lint": lint, "discovery": discovery, "leaks": leaks}


def configure(parser: argparse.ArgumentParser) -> None:
    add_verbose(parser)
    add_json(parser)
    parser.set_defaults(for_daemon=None)
    checks = parser.add_subparsers(dest="check", metavar="CHECK")
    for name, module in _CHECKS.items():
        check = subcommand(checks, name, module.DESCRIPTION, module.EXAMPLE)
        module.configure(check)
        add_verbose(check, default=argparse.SUPPRESS)
        add_json(check, default=argparse.SUPPRESS)
        check.add_argument("--for-daemon", choices=("timer", "change"), help=argparse.SUPPRESS)


def run(arguments: argparse.Namespace) -> int:
    store = open_store(arguments)
    if arguments.for_daemon:
        return _for_daemon(arguments, store)
    if arguments.check is None:
        return _all(arguments, store)
    report: Report = _CHECKS[arguments.check].perform(arguments, store)
    if arguments.json:
        output.json({"status": report.status, **report.content})
    else:
        report.show()
        stream = sys.stderr if getattr(arguments, "sarif", False) else sys.stdout
        output.line(f"{arguments.check.capitalize()}: {report.summary}", stream=stream)
    return report.exit_code


def _for_daemon(arguments: argparse.Namespace, store: Store) -> int:
    """The result is in the state. Only its events are printed, for the daemon to pass on."""
    os.nice(10)
    store.log.echo = lambda lines: print(*lines, sep="\n")
    with suppress(InputError):  # which is recorded as a problem already
        _CHECKS[arguments.check].perform(arguments, store)
    return 0


def _all(arguments: argparse.Namespace, store: Store) -> int:
    reports: dict[str, Report] = {}
    for name, module in _CHECKS.items():
        defaults = argparse.ArgumentParser()
        module.configure(defaults)
        try:
            reports[name] = module.perform(
                defaults.parse_args([], argparse.Namespace(**vars(arguments))), store
            )
        except InputError as failure:
            if not reports:  # the config itself, which no check can do without
                raise
            problems = [failure.problem]
            show = functools.partial(output.problems, problems, sys.stderr)
            reports[name] = Report(
                CheckStatus.FAILED, "it could not run", {"problems": problems_json(problems)}, show, True
            )
        if not arguments.json:
            reports[name].show()
    status = overall(report.status for report in reports.values())
    if arguments.json:
        checks = {name: {"status": report.status, **report.content} for name, report in reports.items()}
        output.json({"status": status, "checks": checks})
    else:
        output.heading("Summary")
        styles = {CheckStatus.OK: Style.GOOD, CheckStatus.FAILED: Style.BAD}
        output.columns(
            [(name, (r.status, styles.get(r.status, Style.DIM)), r.summary) for name, r in reports.items()],
            "  ",
        )
    return max(report.exit_code for report in reports.values())
