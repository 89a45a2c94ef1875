"""`skilld check`."""

import argparse
import os
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext, redirect_stdout, suppress

from skilld.base.lines import Style
from skilld.base.paths import absolute
from skilld.base.problems import InputError, Remedy
from skilld.base.requests import Command
from skilld.checks.model import Check, Report
from skilld.checks.running import all_checks, run_check, run_for_daemon, run_with_defaults
from skilld.checks.scanning import to_sarif
from skilld.config.check_results import CheckStatus, overall
from skilld.daemon.serving import SERVE, echo_events, serve
from skilld.links.store import Store
from skilld.terminal import output
from skilld.terminal.arguments import Subcommand, add_json, add_project, add_verbose, open_store, subcommand

_STYLES = {CheckStatus.OK: Style.GOOD, CheckStatus.FAILED: Style.BAD}


def _configure_check(parser: argparse.ArgumentParser) -> None:
    add_project(parser)
    parser.add_argument(
        "--strict", dest="all_strict", action="store_true", help="with --project: exit 1 on warnings too"
    )
    parser.add_argument(
        "--sarif", dest="all_sarif", action="store_true", help="with --project: print the result as SARIF"
    )
    add_verbose(parser)
    add_json(parser)
    parser.set_defaults(for_daemon=None)
    subcommands = parser.add_subparsers(dest="check", metavar="CHECK")
    for name, check in all_checks().items():
        own = subcommand(subcommands, name, check.description, check.example)
        check.configure(own)
        add_verbose(own, default=argparse.SUPPRESS)
        add_json(own, default=argparse.SUPPRESS)
        own.add_argument("--for-daemon", choices=("timer", "change", SERVE), help=argparse.SUPPRESS)


def _run_check(arguments: argparse.Namespace) -> int:
    store = open_store(arguments)
    if arguments.for_daemon:
        return _for_daemon(arguments, store)
    if (arguments.project and arguments.check) or (
        (arguments.all_strict or arguments.all_sarif) and not arguments.project
    ):
        message = (
            "--project runs checks of its own, and --strict and --sarif go with it or after a check's name."
        )
        raise InputError("usage", "check", message, Remedy("See", Command("check --help")))
    if arguments.all_sarif and arguments.json:
        raise InputError("usage", "sarif", "--sarif cannot go with --json.", "Give one of the two.")
    if arguments.check:
        return _run_one(arguments, store)
    reports: dict[str, Report] = {}
    for name, report in _run_all(arguments, store):
        reports[name] = report
        if not (arguments.json or arguments.all_sarif):
            _print_details(report._replace(sarif=None), arguments.verbose)
    if not arguments.all_sarif:
        return _sum_up(arguments, reports)
    print(to_sarif([report.sarif for report in reports.values() if report.sarif]))
    with redirect_stdout(sys.stderr):
        return _sum_up(arguments, reports)


def _for_daemon(arguments: argparse.Namespace, store: Store) -> int:
    """Print only the events, which the daemon passes on. The result goes to the state folder."""
    os.nice(10)
    echo_events(store)

    def run(_: object = None) -> None:
        with suppress(InputError):  # which is recorded as a problem already
            run_for_daemon(store, arguments.check, arguments, after_change=arguments.for_daemon != "timer")

    if arguments.for_daemon == SERVE:
        serve(run)
    else:
        run()
    return 0


def _run_one(arguments: argparse.Namespace, store: Store) -> int:
    check = all_checks()[arguments.check]
    with _spinner(check):
        report = run_check(store, check, arguments, output.progress)
    if arguments.json:
        output.json(_as_json(report))
    else:
        _print_details(report, arguments.verbose)
        stream = sys.stdout if report.sarif is None else sys.stderr
        output.line(f"{check.name.capitalize()}: {report.summary}", stream=stream)
    return report.exit_code


def _run_all(arguments: argparse.Namespace, store: Store) -> Iterator[tuple[str, Report]]:
    if arguments.project:
        from skilld.library.project_check import check_project  # the library's imports are slow

        yield from check_project(store, absolute("."), arguments.all_strict, output.progress).items()
        return
    for name, check in all_checks().items():
        with _spinner(check):
            report = run_with_defaults(store, check, output.progress)
        yield name, report


def _sum_up(arguments: argparse.Namespace, reports: dict[str, Report]) -> int:
    if arguments.json:
        status = overall(each.status for each in reports.values() if each.status is not CheckStatus.UNKNOWN)
        output.json(
            {"status": status, "checks": {name: _as_json(report) for name, report in reports.items()}}
        )
    else:
        rows = [
            (name, (each.status, _STYLES.get(each.status, Style.DIM)), each.summary)
            for name, each in reports.items()
        ]
        output.section("Summary", rows)
    return max(report.exit_code for report in reports.values())


def _spinner(check: Check) -> AbstractContextManager[None]:
    return output.waiting(check.waiting_text) if check.waiting_text else nullcontext()


def _as_json(report: Report) -> dict[str, object]:
    return {"status": report.status, **report.content}


def _print_details(report: Report, verbose: bool) -> None:
    if report.sarif is None:
        output.groups(report.groups, None if verbose else report.see_all)
    else:
        print(to_sarif([report.sarif]))
    output.problems(report.problems, sys.stderr)


CHECK_COMMAND = Subcommand(
    description="Run one check, or with no name all of them. No link changes. It exits 1 if a check fails.",
    example="""skilld check
skilld check lint
skilld check --project   # in a project's CI, with no config""",
    configure=_configure_check,
    run=_run_check,
)
