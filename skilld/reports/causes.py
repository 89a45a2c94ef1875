"""Sums up what is wrong, and joins the problems that a pass and the checks report for one cause."""

from collections.abc import Sequence

from skilld.agents import title
from skilld.base.paths import nearest_of
from skilld.base.problems import Problem, tally, undismissed
from skilld.base.text import join_words, plural
from skilld.checks.context.results import NOT_MEASURED, NOT_SHOWN, never_told
from skilld.links.needs import NEED_UNMET
from skilld.links.survey import Survey
from skilld.skills.dismissals import NOT_LOADED
from skilld.skills.losses import SKILL_LOST
from skilld.status import Status


def short_line(status: Status) -> str:
    return f"skilld: {faults}" if (faults := faults_of(status)) else ""


def faults_of(status: Status) -> str:
    """Sum up what is wrong, or return nothing. It holds no text from a skill, so it is safe in a prompt."""
    parts = []
    if not status.daemon.running:
        parts.append("daemon not running")
    if status.daemon.hung:
        parts.append("daemon hung")
    parts += tally(one_for_each_cause(status.problems, status.survey))
    if status.pending:
        parts.append(f"{plural(status.pending, 'change')} pending")
    return ", ".join(parts)


def one_for_each_cause(problems: Sequence[Problem], survey: Survey | None) -> list[Problem]:
    """Return the open problems that follow from no other. Each is as grave as what follows from it."""
    if len(active := undismissed(problems)) < 2 or survey is None:
        return active
    causes, joined = Causes(active, survey), {each.key: each for each in active}
    missing_in: dict[tuple[str, str], list[str]] = {}  # by a cause's key: the agents that lack a skill for it
    for problem in active:
        if cause := causes.of(problem):
            while deeper := causes.of(cause):
                cause = deeper
            severity = min(joined[cause.key].severity, joined.pop(problem.key).severity)
            joined[cause.key] = joined[cause.key]._replace(severity=severity)
            if problem.code == cause.code == NOT_LOADED and _agent(problem) != _agent(cause):
                missing_in.setdefault(cause.key, []).append(title(_agent(problem)))
        elif problem.code == NOT_SHOWN:
            names = [name for name in problem.skills if not causes.of_absence(problem.subject, name)]
            joined[problem.key] = problem._replace(message=never_told(problem.subject, names))
    for key, agents in missing_in.items():
        message = f"{joined[key].message} The same goes for {join_words(dict.fromkeys(agents))}."
        joined[key] = joined[key]._replace(message=message)
    return list(joined.values())


def _agent(problem: Problem) -> str:
    """Return the agent with which the subject of a probe's problem starts."""
    return problem.subject.partition("/")[0].partition(":")[0]


class Causes:
    """Finds the open problem from which another follows."""

    def __init__(self, problems: Sequence[Problem], survey: Survey) -> None:
        self._survey = survey
        self._by_key = {each.key: each for each in problems}
        self._missing_root = next((each for each in problems if each.code == "root-unavailable"), None)
        self._sources = {entry.source.path: entry.source for entry in survey.sources.entries}
        self._lost = {each.subject: each for each in problems if each.code == SKILL_LOST}
        self._refusals: dict[str, list[Problem]] = {}  # by the skill's name
        for each in (each for each in problems if each.code == NOT_LOADED):
            self._refusals.setdefault(each.subject.rpartition("/")[2], []).append(each)

    def of(self, problem: Problem) -> Problem | None:
        code, source = problem.code, self._sources.get(problem.subject)
        if code == NOT_LOADED:
            name = problem.subject.rpartition("/")[2]
            alike = next(each for each in self._refusals[name] if each.remedy == problem.remedy)
            cause = self.blocking(_agent(problem), name) or self._of_skill(name, "merge-conflict") or alike
            return None if cause is problem else cause
        if code == "frontmatter" and source:  # an agent's refusal has the exact remedy
            return next(iter(self._refusals.get(source.name, ())), None)
        if code == NOT_SHOWN:
            causes = [self.of_absence(problem.subject, name) for name in problem.skills]
            return causes[0] if causes and all(causes) else None
        if code == NOT_MEASURED:
            return self._by_key.get(("probe-failed", problem.subject))
        if code == NEED_UNMET and source:
            needed = (need.reference.target(source.path) for need in self._survey.needs.by_source[source])
            return next((self._lost[lost] for path in needed if (lost := nearest_of(path, self._lost))), None)
        return None

    def of_absence(self, agent: str, name: str) -> Problem | None:
        """Return the problem that keeps this skill out of the list that the agent's model gets."""
        refusal = self._by_key.get((NOT_LOADED, f"{agent}/{name}"))
        return refusal or self.blocking(agent, name) or self._of_skill(name, "merge-conflict", "frontmatter")

    def _of_skill(self, name: str, *codes: str) -> Problem | None:
        keys = ((code, entry.source.path) for entry in self._survey.sources.called(name) for code in codes)
        return next(filter(None, map(self._by_key.get, keys)), None)

    def blocking(self, agent: str, name: str) -> Problem | None:
        """Return the problem that keeps the skill's link out of a folder which the agent reads."""
        survey = self._survey
        for real, folder in survey.routes.folders.items():
            for link in (entry.source.link for entry in survey.sources.called(name)):
                if agent in folder.readers and (code := survey.plan.blocked[real].get(link)):
                    keys = (code, f"{folder.path}/{link}"), (code, folder.path)
                    other = self._missing_root if code == "root-unavailable" else None
                    return next(filter(None, map(self._by_key.get, keys)), other)
        return None
