"""Tells which leaks from the last scan are still there, by reading only the files that have changed since."""

import os
from collections.abc import Sequence

from skilld.base.paths import within
from skilld.base.problems import Problem, SkilldError
from skilld.config.check_results import CheckResult
from skilld.links.survey import Survey


def remaining_leaks(survey: Survey, result: CheckResult, stored: Sequence[Problem]) -> list[Problem]:
    """Return the stored problems, without the leaks that are no longer in their files."""
    subjects_by_file: dict[str, set[str]] = {}
    for problem in stored:
        if problem.code == "leak":
            path, _, _ = problem.subject.rpartition("#")
            subjects_by_file.setdefault(path, set()).add(problem.subject)
    fixed: set[str] = set()
    for path, subjects in subjects_by_file.items():
        if (now := _leaks_now(survey, result, path)) is not None:
            fixed |= subjects - now
    remaining = [problem for problem in stored if problem.subject not in fixed]
    # A problem without a file only counts the leaks that were too many to list, so it cannot be checked.
    # It is out of date once none of the listed ones is left.
    counts_only = subjects_by_file.get("", set())
    if any(problem.code == "leak" and problem.subject not in counts_only for problem in remaining):
        return remaining
    return [problem for problem in remaining if problem.subject not in counts_only]


def _leaks_now(survey: Survey, result: CheckResult, path: str) -> set[str] | None:
    """Return the subjects of the leaks in a file that has changed or gone since the scan.

    Return None if the file is unchanged or cannot be checked, so that its stored leaks remain.
    """
    if not path or "***" in path or survey.mounts.hung_on_way_to(path):
        return None
    top = next((top for top in survey.inputs.config.shared if within(path, top)), None)
    if top is None:
        return set()
    try:
        if os.lstat(path).st_ctime < result.at:
            return None
        # Compiling the rules is slow, and `status` needs them only for a file that has changed.
        from skilld.checks.leaks.running import leaks_still_in

        return leaks_still_in(survey.inputs, top, path)
    except (OSError, SkilldError) as failure:
        return set() if isinstance(failure, FileNotFoundError) and os.path.exists(top) else None
