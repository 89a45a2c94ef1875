"""Says what an agent should load, and what a probe's failure depended on, to tell when it is out of date."""

import hashlib
import os
from collections.abc import Collection

from skilld.agents import registry
from skilld.agents.model import Folders
from skilld.checks.discovery.expectation import AgentSwitches, Expected, expectations
from skilld.checks.discovery.proofs import Proof, digest_of, proofs_file
from skilld.checks.discovery.targets import ProbeTarget, folders_read
from skilld.checks.results import ResultStore
from skilld.problems import Problem
from skilld.reconcile.survey import Survey
from skilld.system.files import stamp_of

NO_ANSWER = ""  # in place of a skill's path, for a probe that failed as a whole


def expected_of(survey: Survey, target: ProbeTarget) -> list[Expected]:
    folders = folders_read(survey, target)
    return expectations(target.agent, folders, survey.layout, survey.plan, survey.inputs.config.filters)


def switches_of(survey: Survey, target: ProbeTarget) -> AgentSwitches:
    """Return the agent's own switches. Started for a target, it has only those beside that folder."""
    project = Folders(os.path.dirname(target.target), target.target)
    return AgentSwitches(target.agent, project if target.cwd else survey.inputs.agents[target.agent])


def premises(survey: Survey, target: ProbeTarget, program: str, paths: Collection[str]) -> dict[str, str]:
    """Return, for each of these skills that the agent should still load, a hash of all that decides it."""
    wanted, switches, build = (
        expected_of(survey, target),
        switches_of(survey, target),
        stamp_of(program),
    )
    most = registry()[target.agent].quirks.most_skills
    crowd = len(wanted) if most and len(wanted) + len(survey.found) > most else 0
    facts: dict[str, object] = {NO_ANSWER: build} if NO_ANSWER in paths else {}
    for each in wanted:
        source = each.source
        if source.path in paths:
            link = each.path, each.fault
            rivals = [found.path for found in survey.found_called(source.name)]
            content = digest_of(survey, source.path), sorted(each.traits())
            facts[source.path] = build, link, content, rivals, crowd, switches.off(each)
    return {path: hashlib.sha256(ascii(fact).encode()).hexdigest()[:16] for path, fact in facts.items()}


def standing_failures(survey: Survey, target: ProbeTarget, proof: Proof | None) -> set[str]:
    """Return the paths of the missed skills, or NO_ANSWER, whose premise is what it was at the probe."""
    if proof is None:
        return set()
    now = premises(survey, target, proof.program, {*proof.missing, NO_ANSWER})
    return {
        path
        for path, premise in now.items()
        # A proof of version 0.1.0 has only the digest.
        if proof.premises.get(path, premise) == premise
        and (path == NO_ANSWER or proof.missing[path][0] == (digest_of(survey, path) or ""))
    }


def standing_problems(survey: Survey, results: ResultStore, target: ProbeTarget) -> list[Problem]:
    """Return the problems from the agent's last probe that are not out of date."""
    paths = standing_failures(survey, target, proofs_file(results.folder).load().get(target.key))
    sources = (each.source for each in expected_of(survey, target))
    subjects = {f"{target.subject}/{source.name}" for source in sources if source.path in paths}
    if NO_ANSWER in paths:
        subjects.add(target.subject)
    return [problem for problem in results.problems.of(target.key) if problem.subject in subjects]
