"""Finds the checks, runs one, and tells which of the stored results still apply."""

import argparse
import functools
import importlib
import os
from collections.abc import Mapping, Sequence
from functools import partial
from typing import NamedTuple

from skilld.base import debugging
from skilld.base.problems import InputError, Problem, any_error, problems_json
from skilld.checks.model import Check, CheckRun, Progress, Report
from skilld.config.check_results import CheckResult, CheckStatus
from skilld.links.inputs import Accept, load_inputs
from skilld.links.store import Store
from skilld.links.survey import Inputs, Survey
from skilld.links.surveying import take_survey


@functools.cache
def all_checks() -> Mapping[str, Check]:
    """Return the checks by name, in the order in which `skilld check` runs them."""
    names = {name.removesuffix(".py") for name in os.listdir(os.path.dirname(__file__))}
    modules = [
        importlib.import_module(f"{__package__}.{name}")
        for name in names
        if name.isidentifier() and name[0] != "_"
    ]
    checks: list[Check] = [module.CHECK for module in modules if hasattr(module, "CHECK")]
    return {check.name: check for check in sorted(checks, key=lambda check: (check.order, check.name))}


class LastResults(NamedTuple):
    results: Sequence[CheckResult] = ()
    problems: Sequence[Problem] = ()  # without those that are out of date


def check_run_for(
    check: str, store: Store, inputs: Inputs, options: argparse.Namespace | None = None
) -> CheckRun:
    return CheckRun(
        check=check,
        options=options or argparse.Namespace(),
        inputs=inputs,
        survey=partial(take_survey, inputs, store),
        survey_again=lambda: take_survey(load_inputs(store, Accept.LAST_GOOD, inputs.recorded), store),
        results=store.results,
    )


def last_results(survey: Survey, store: Store) -> LastResults:
    """Return the stored results that still apply, and mark those that are out of date."""
    results: list[CheckResult] = []
    problems: list[Problem] = []
    for result in store.results.load().values():
        check = all_checks().get(result.check)
        review = check.review(survey, store.results, result) if check else None
        if review is None:
            continue
        stored, remaining = store.problems.of(result.key), survey.with_dismissals(review.problems)
        remaining_keys = {problem.key for problem in remaining}
        dropped = [problem for problem in stored if problem.key not in remaining_keys]
        status = result.status
        if review.status:
            status = review.status
        elif any_error(remaining):
            status = CheckStatus.FAILED
        elif status is CheckStatus.FAILED and stored:  # its errors are out of date, or dismissed
            status = CheckStatus.UNKNOWN if any_error(dropped) else CheckStatus.OK
        results.append(result._replace(status=status, out_of_date=review.changed or bool(dropped)))
        problems += remaining
    return LastResults(results, problems)


def run_check(store: Store, check: Check, options: argparse.Namespace, progress: Progress) -> Report:
    inputs = load_inputs(store, Accept.OTHER_CONFIG if check.takes_any_config(options) else Accept.NOTHING)
    request = check_run_for(check.name, store, inputs, options)._replace(progress=progress)
    with debugging.step(f"check {check.name}"):
        report = check.run(request)
    # The agents were started with the recorded variables. Among other checks, `links` says so.
    if inputs.warnings and "agents" in report.content and "check" in options:
        return report._replace(
            problems=(*report.problems, *request.survey().with_dismissals(inputs.warnings))
        )
    return report


def default_options(check: Check, **chosen: object) -> argparse.Namespace:
    """Return the options that a check has without any flag, but for the chosen ones."""
    check.configure(parser := argparse.ArgumentParser())
    return argparse.Namespace(**{"json": False, **vars(parser.parse_args([])), **chosen})


def run_with_defaults(store: Store, check: Check, progress: Progress) -> Report:
    """Run a check as one of several. If it cannot run, that is its report, so that the others still do."""
    check = check._replace(run=check.among_others or check.run)
    load_inputs(store)  # a bad config stops every check, so it raises
    try:
        return run_check(store, check, default_options(check), progress)
    except InputError as failure:
        problems = [failure.problem]
        content = {"problems": problems_json(problems)}
        return Report(CheckStatus.FAILED, "it could not run", content, problems=problems, incomplete=True)


def run_for_daemon(store: Store, name: str, options: argparse.Namespace, after_change: bool) -> None:
    """Run a check only to record its result. Like the daemon, it falls back on the last good config."""
    request = check_run_for(name, store, load_inputs(store, Accept.LAST_GOOD), options)
    all_checks()[name].run(request._replace(after_change=after_change))
