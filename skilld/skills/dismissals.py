"""Tells which skill a problem is about, and which problems the user has dismissed."""

from collections.abc import Iterable

from skilld.base.paths import within_any
from skilld.base.problems import Problem, Severity
from skilld.config.policy import Policy
from skilld.skills.sources import Sources

NOT_LOADED = "not-loaded"  # the one error that can be dismissed, and only for one skill at a time
# The one warning that is dismissed case by case. Its subject ends in `#` and a mark, and so does the name
# in its dismissal.
CAPABILITY_GAINED = "capability-gained"


def concerns(problem: Problem, name: str, all_sources: Sources) -> bool:
    """Tell whether a problem's subject is this skill: its name, one of its links, or a file of a source."""
    sources = [entry.source for entry in all_sources.called(name)]
    names = {name.casefold()}
    folders: set[str] = set()
    for source in sources:
        names.update((source.name.casefold(), source.link.casefold()))
        folders.update((source.path, source.real))
    subject = problem.subject.casefold()
    if any(subject == known or subject.endswith(f"/{known}") for known in names):
        return True
    return within_any(problem.subject, folders)


def with_dismissals(problems: Iterable[Problem], policy: Policy, sources: Sources) -> tuple[Problem, ...]:
    """Return all the problems, with `dismissed` set on those that the policy dismisses."""
    return tuple(
        problem._replace(dismissed=True) if _is_dismissed(problem, policy, sources) else problem
        for problem in problems
    )


def _is_dismissed(problem: Problem, policy: Policy, sources: Sources) -> bool:
    def covers(skill: str) -> bool:
        if problem.code == CAPABILITY_GAINED:
            skill, _, mark = skill.rpartition("#")
            return problem.subject.endswith(f"#{mark}") and concerns(problem, skill, sources)
        is_warning = problem.severity is Severity.WARNING
        if not skill:  # the code is dismissed for every skill
            return is_warning
        return (is_warning or problem.code == NOT_LOADED) and concerns(problem, skill, sources)

    return any(covers(skill) for code, skill in policy.dismissed if code == problem.code)
