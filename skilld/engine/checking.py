"""Gives a check what it needs to run, and tells which of the stored results still apply."""

import argparse
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from skilld.checks.model import Request
from skilld.checks.registry import all_checks
from skilld.checks.results import CheckResult, CheckStatus
from skilld.engine.inputs import Accept, load_inputs
from skilld.engine.store import Store
from skilld.engine.survey import take_survey
from skilld.problems import Problem, any_error
from skilld.reconcile.survey import Inputs, Survey


class LastResults(NamedTuple):
    results: Sequence[CheckResult] = ()
    problems: Sequence[Problem] = ()  # without those that are out of date


def request_for(
    check: str, store: Store, inputs: Inputs, options: argparse.Namespace | None = None
) -> Request:
    return Request(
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
