"""Tells which leaks from the last scan are still there, by reading only the files that have changed since."""

import os
from collections.abc import Sequence

from skilld.checks.results import CheckResult
from skilld.problems import Problem, SkilldError
from skilld.reconcile.survey import Survey
from skilld.system.paths import within


def standing_leaks(survey: Survey, result: CheckResult, stored: Sequence[Problem]) -> list[Problem]:
    """Return the stored problems, without the leaks that are no longer in their files."""
    files = {each.subject: each.subject.rpartition("#")[0] for each in stored if each.code == "leak"}
    now = {path: _leaks_now(survey, result, path) for path in set(files.values())}
    return [
        each
        for each in stored
        if (subjects := now.get(files.get(each.subject, ""))) is None or each.subject in subjects
    ]


def _leaks_now(survey: Survey, result: CheckResult, path: str) -> set[str] | None:
    """Return the leaks of a file that has changed or gone since the scan, or None if the old ones stand."""
    if not path or "***" in path or survey.mounts.hung_on_way_to(path):
        return None
    top = next((top for top in survey.inputs.config.shared if within(path, top)), None)
    if top is None:
        return set()
    try:
        if os.lstat(path).st_ctime < result.at:
            return None
        from skilld.checks.leaks.running import leaks_still_in

        return leaks_still_in(survey.inputs, top, path)
    except (OSError, SkilldError) as failure:
        return set() if isinstance(failure, FileNotFoundError) and os.path.exists(top) else None
