"""The check `leaks`: are there secrets or host details in files that go to other machines?

`status` and the daemon import this module, so it imports what is slow only inside its functions.
"""

import argparse
import os

from skilld.base.files import stamp_of
from skilld.base.noting import note_content, note_untraceable
from skilld.base.paths import within
from skilld.base.problems import SkilldError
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
        gap=30,
        retries=1,
        serves=True,
    )


def _review(survey: Survey, results: ResultStore, result: CheckResult) -> Review | None:
    """Return the stored problems without the leaks that are fixed, or None if nothing is shared now."""
    if not survey.inputs.config.shared:
        return None
    stored = results.problems.of(result.key)
    file_of = {each.subject: each.subject.rpartition("#")[0] for each in stored if each.code == "leak"}
    now = {path: _leaks_now(survey, result, path) for path in set(file_of.values())}
    fixed = {each for each, path in file_of.items() if (left := now[path]) is not None and each not in left}
    # A problem without a file only counts the leaks that were too many to list, so it cannot be checked.
    # It is out of date once none of the listed ones is left.
    if all(subject in fixed for subject, path in file_of.items() if path):
        fixed = set(file_of)
    return Review([problem for problem in stored if problem.subject not in fixed])


def _leaks_now(survey: Survey, result: CheckResult, path: str) -> set[str] | None:
    """Return the subjects of the leaks in a file that has changed or gone since the scan.

    Return None if the file is unchanged or cannot be checked, so that its stored leaks remain.
    """
    if not path or "***" in path or survey.mounts.hung_on_way_to(path):
        return None
    top = next((top for top in survey.inputs.config.shared if within(path, top)), None)
    if top is None:
        return set()
    note_content(path)
    try:
        if os.lstat(path).st_ctime < result.at:
            return None
        # Compiling the rules is slow, and `status` needs them only for a file that has changed.
        from skilld.checks.leaks.running import leaks_still_in

        note_untraceable()  # the rules include the names of the user and of the machine
        return leaks_still_in(survey.inputs, top, path)
    except (OSError, SkilldError) as failure:
        return set() if isinstance(failure, FileNotFoundError) and os.path.exists(top) else None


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
