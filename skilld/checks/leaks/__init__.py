"""The check `leaks`: are there secrets or host details in files that go to other machines?

`status` and the daemon import this module, so it imports what is slow only inside its functions.
"""

import argparse

from skilld.base.files import stamp_of
from skilld.checks.model import Check, CheckRun, Report, Review, Schedule
from skilld.checks.scanning import add_scan_flags
from skilld.config.check_results import CheckResult, ResultStore
from skilld.links.survey import Survey


def _configure(parser: argparse.ArgumentParser) -> None:
    add_scan_flags(parser, "a file or folder to scan instead", "exit 1 on warnings too")
    parser.add_argument("--staged", action="store_true", help="scan what is staged in this git checkout")
    parser.add_argument("--patterns", metavar="FILE", help="use this patterns file")


def _run(request: CheckRun) -> Report:
    from skilld.checks.leaks.running import run_and_report

    return run_and_report(request)


def _schedule(survey: Survey, _: ResultStore) -> Schedule | None:
    """Scan on the timer, and when a shared file, the patterns file or a setting has changed."""
    config = survey.inputs.config
    settings = config.leaks
    if settings.interval is None or not config.shared:
        return None
    return Schedule(
        interval=settings.interval,
        timeout=1800,
        subject=(settings, config.shared, survey.holds.absent, stamp_of(settings.patterns_file or "")),
        watched=tuple(config.shared),
        inputs=(settings.patterns_file,) if settings.patterns_file else (),
        delay=0.3,
        burst=10,
    )


def _review(survey: Survey, results: ResultStore, result: CheckResult) -> Review | None:
    """Return the stored problems without the leaks that are fixed, or None if nothing is shared now."""
    if not survey.inputs.config.shared:
        return None
    if not (stored := results.problems.of(result.key)):
        return Review(())
    from skilld.checks.leaks.review import remaining_leaks

    return Review(remaining_leaks(survey, result, stored))


CHECK = Check(
    name="leaks",
    description="""Look for secrets and details of this machine in the shared roots, or in the given paths.
To accept one line, put a comment with `skilld:allow` on it.""",
    example="""skilld check leaks
skilld check leaks --strict --sarif skills/ > leaks.sarif   # in CI, with no config""",
    run=_run,
    order=40,
    configure=_configure,
    takes_any_config=lambda options: bool(options.paths or options.staged),
    schedule=_schedule,
    review=_review,
    without_result=lambda inputs: "" if inputs.config.shared else "nothing is shared",
)
