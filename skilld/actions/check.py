"""`check`: runs one check, or all of them."""

import argparse

from skilld.checks.model import Check, Progress, Report
from skilld.checks.registry import all_checks
from skilld.checks.results import CheckStatus
from skilld.engine.checking import request_for
from skilld.engine.inputs import Accept, load_inputs
from skilld.engine.store import Store
from skilld.problems import InputError, problems_json


def run_check(store: Store, check: Check, options: argparse.Namespace, progress: Progress) -> Report:
    inputs = load_inputs(store, Accept.OTHER_CONFIG if check.takes_any_config(options) else Accept.NOTHING)
    return check.run(request_for(check.name, store, inputs, options)._replace(progress=progress))


def run_with_defaults(store: Store, check: Check, progress: Progress) -> Report:
    """Run a check as one of several. If it cannot run, that is its report, so that the others still do."""
    parser = argparse.ArgumentParser()
    check.configure(parser)
    check = check._replace(run=check.among_others or check.run)
    load_inputs(store)  # a bad config stops every check, so it raises
    try:
        return run_check(store, check, parser.parse_args([], argparse.Namespace(json=False)), progress)
    except InputError as failure:
        problems = [failure.problem]
        content = {"problems": problems_json(problems)}
        return Report(CheckStatus.FAILED, "it could not run", content, problems=problems, incomplete=True)


def run_for_daemon(store: Store, name: str, options: argparse.Namespace, after_change: bool) -> None:
    """Run a check only to record its result. Like the daemon, it falls back on the last good config."""
    request = request_for(name, store, load_inputs(store, Accept.LAST_GOOD), options)
    all_checks()[name].run(request._replace(after_change=after_change))
