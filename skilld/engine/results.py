"""The last result of each check as it stands now. One whose premise has changed is out of date."""

import os
from collections.abc import Sequence
from typing import NamedTuple

from skilld.checks.discovery.targets import ProbeTarget, links_premise, probe_targets
from skilld.checks.results import CheckResult, CheckStatus
from skilld.engine.store import Store
from skilld.engine.survey import Survey
from skilld.problems import Problem, SkilldError, any_error
from skilld.system.paths import within


class Results(NamedTuple):
    verdicts: tuple[CheckResult, ...] = ()
    problems: tuple[Problem, ...] = ()  # without those that are out of date


def last_results(survey: Survey, store: Store) -> Results:
    """Return the stored results, except for agents and shared roots that have left the config since."""
    probed = {probe_target.key: probe_target for probe_target in probe_targets(survey.inputs)}
    verdicts: list[CheckResult] = []
    problems: list[Problem] = []
    for key, verdict in store.verdicts.load().items():
        stored = store.problems.load().get(key, ())
        if key in probed:
            standing = _standing_misses(survey, store, probed[key], stored)
            changed = bool(verdict.premise) and verdict.premise != links_premise(survey, probed[key])
        elif key == "leaks" and survey.inputs.config.shared:
            standing = _standing_leaks(survey, verdict, stored)
            changed = False
        else:
            continue
        marked = survey.with_dismissals(standing)
        dropped = [each for each in stored if each not in standing]
        status = verdict.status
        if any_error(marked):
            status = CheckStatus.FAILED
        elif status is CheckStatus.FAILED and stored:
            status = CheckStatus.UNKNOWN if any_error(dropped) else CheckStatus.OK
        verdicts.append(verdict._replace(status=status, out_of_date=changed or bool(dropped)))
        problems += marked
    return Results(tuple(verdicts), tuple(problems))


def _standing_misses(
    survey: Survey, store: Store, probe_target: ProbeTarget, stored: Sequence[Problem]
) -> list[Problem]:
    if not stored:
        return []
    from skilld.checks.discovery.premises import NO_ANSWER, expected_of, standing_failures
    from skilld.checks.discovery.proofs import proofs_file

    paths = standing_failures(survey, probe_target, proofs_file(store).load().get(probe_target.key))
    sources = (each.source for each in expected_of(survey, probe_target))
    subjects = {f"{probe_target.subject}/{source.name}" for source in sources if source.path in paths}
    if NO_ANSWER in paths:
        subjects.add(probe_target.subject)
    return [problem for problem in stored if problem.subject in subjects]


def _standing_leaks(survey: Survey, verdict: CheckResult, stored: Sequence[Problem]) -> list[Problem]:
    files = {each.subject: each.subject.rpartition("#")[0] for each in stored if each.code == "leak"}
    now = {path: _leaks_now(survey, verdict, path) for path in set(files.values())}
    return [
        each
        for each in stored
        if (subjects := now.get(files.get(each.subject, ""))) is None or each.subject in subjects
    ]


def _leaks_now(survey: Survey, verdict: CheckResult, path: str) -> set[str] | None:
    """Return the leaks of a file that has changed or gone since the scan, or None if the old ones stand."""
    if not path or "***" in path or survey.mounts.hung_on_way_to(path):
        return None
    top = next((top for top in survey.inputs.config.shared if within(path, top)), None)
    if top is None:
        return set()
    try:
        if os.lstat(path).st_ctime < verdict.at:
            return None
        from skilld.checks.leaks.running import leaks_still_in

        return leaks_still_in(survey.inputs, top, path)
    except (OSError, SkilldError) as failure:
        return set() if isinstance(failure, FileNotFoundError) and os.path.exists(top) else None
