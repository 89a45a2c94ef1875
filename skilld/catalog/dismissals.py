"""Tells which skill a problem is about, and which problems the user has dismissed."""

from collections.abc import Iterable

from skilld.catalog.resolve import Catalog
from skilld.config.policy import Policy
from skilld.problems import Problem, Severity
from skilld.system.paths import within_any

NOT_LOADED = "not-loaded"  # the one error that can be dismissed, and only for one skill at a time


def concerns(problem: Problem, name: str, catalog: Catalog) -> bool:
    """Tell whether a problem's subject is this skill: its name, one of its links, or a file of a source."""
    sources = [entry.source for entry in catalog.called(name)]
    names = {name.casefold(), *(each.casefold() for source in sources for each in (source.name, source.link))}
    subject = problem.subject.casefold()
    return any(subject == each or subject.endswith(f"/{each}") for each in names) or within_any(
        problem.subject, {path for source in sources for path in (source.path, source.real)}
    )


def with_dismissals(problems: Iterable[Problem], policy: Policy, catalog: Catalog) -> tuple[Problem, ...]:
    """Return the problems, with those marked that the policy dismisses."""

    def is_dismissed(problem: Problem) -> bool:
        may_be = problem.severity is Severity.WARNING
        return any(
            (may_be or code == NOT_LOADED) and concerns(problem, name, catalog) if name else may_be
            for code, name in policy.dismissed
            if code == problem.code
        )

    return tuple(each._replace(dismissed=True) if is_dismissed(each) else each for each in problems)
