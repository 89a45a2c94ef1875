"""Runs a check for the page."""

import argparse
from collections.abc import Iterable

from skilld.actions.check import run_check
from skilld.checks.registry import all_checks
from skilld.checks.results import CheckStatus
from skilld.engine.store import Store
from skilld.lines import Group
from skilld.requests import RunCheck
from skilld.text import printable
from skilld.web.library.problems import is_for_the_page, not_for_the_page
from skilld.web.library.results import Result
from skilld.web.server import Fields

_MOST_LINES = 500


def check(store: Store, fields: Fields) -> dict[str, object]:
    """Run one check, for one `agent` or for all, and return its result and the report that it would print."""
    request = fields.request()
    if not (isinstance(request, RunCheck) and is_for_the_page(request)):
        raise not_for_the_page(request)
    name = request.name
    parser = argparse.ArgumentParser()
    all_checks()[name].configure(parser)
    options = parser.parse_args([], argparse.Namespace(json=False, verbose=request.verbose))
    if request.agent:
        options.agent = [request.agent]
    report = run_check(store, all_checks()[name], options, progress=iter)
    warnings = [f"{problem.message} {problem.remedy}" for problem in report.problems]
    lines = plain_lines(report.groups)
    summary = {
        # A report without an error may still list warnings.
        CheckStatus.OK: f"The {name} check {'found no error' if lines else 'passed'}: {report.summary}.",
        CheckStatus.FAILED: f"The {name} check failed: {report.summary}.",
    }.get(report.status, f"The {name} check proved nothing: {report.summary}.")
    if len(lines) > _MOST_LINES:
        lines[_MOST_LINES:] = [f"... and more. See it all:  {RunCheck(name, verbose=True)}"]
    return {**Result(summary, warnings)._asdict(), "status": report.status, "report": lines}


def plain_lines(groups: Iterable[Group]) -> list[str]:
    """Return the lines of a report without their styles."""
    lines = (line for group in groups for item in group.items for line in item.lines)
    return [printable("".join(each if isinstance(each, str) else each[0] for each in line)) for line in lines]
