"""The last result of each check as it stands now. One whose premise has changed is out of date."""

import os
from collections.abc import Sequence
from typing import NamedTuple

from skilld.engine.store import Store
from skilld.engine.survey import Survey
from skilld.engine.verdicts import Result, Verdict
from skilld.engine.witnesses import Witness, links_premise, witnesses
from skilld.paths import within
from skilld.problems import Problem, SkilldError, any_error


class Results(NamedTuple):
    verdicts: tuple[Verdict, ...] = ()
    problems: tuple[Problem, ...] = ()  # without those that are out of date


def last_results(survey: Survey, store: Store) -> Results:
    """Return the stored results, except for agents and shared roots that have left the config since."""
    probed = {witness.key: witness for witness in witnesses(survey.inputs)}
    verdicts: list[Verdict] = []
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
            status = Result.FAILED
        elif status is Result.FAILED and stored:
            status = Result.UNKNOWN if any_error(dropped) else Result.OK
        verdicts.append(verdict._replace(status=status, out_of_date=changed or bool(dropped)))
        problems += marked
    return Results(tuple(verdicts), tuple(problems))


def _standing_misses(
    survey: Survey, store: Store, witness: Witness, stored: Sequence[Problem]
) -> list[Problem]:
    if not stored:
        return []
    from skilld.engine.premises import NO_ANSWER, expected_of, standing_failures
    from skilld.engine.proofs import proofs_file

    paths = standing_failures(survey, witness, proofs_file(store).load().get(witness.key))
    sources = (each.source for each in expected_of(survey, witness))
    subjects = {f"{witness.subject}/{source.name}" for source in sources if source.path in paths}
    if NO_ANSWER in paths:
        subjects.add(witness.subject)
    return [problem for problem in stored if problem.subject in subjects]


def _standing_leaks(survey: Survey, verdict: Verdict, stored: Sequence[Problem]) -> list[Problem]:
    files = {each.subject: each.subject.rpartition("#")[0] for each in stored if each.code == "leak"}
    now = {path: _leaks_now(survey, verdict, path) for path in set(files.values())}
    return [
        each
        for each in stored
        if (subjects := now.get(files.get(each.subject, ""))) is None or each.subject in subjects
    ]


def _leaks_now(survey: Survey, verdict: Verdict, path: str) -> set[str] | None:
    """Return the leaks of a file that has changed or gone since the scan, or None if the old ones stand."""
    if not path or "***" in path or survey.mounts.hung_on_way_to(path):
        return None
    top = next((top for top in survey.inputs.config.shared if within(path, top)), None)
    if top is None:
        return set()
    try:
        if os.lstat(path).st_ctime < verdict.at:
            return None
        from skilld.engine.leaks import leaks_still_in

        return leaks_still_in(survey.inputs, top, path)
    except (OSError, SkilldError) as failure:
        return set() if isinstance(failure, FileNotFoundError) and os.path.exists(top) else None
