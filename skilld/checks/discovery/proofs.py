"""Stores what each agent loaded at its last probe, and tells whether that is out of date.

A failure's premise is a hash of everything that could have caused it. While that hash stays the same, the
failure is still valid.
"""

import hashlib
from collections.abc import Collection, Mapping
from typing import Annotated, NamedTuple

from skilld.agents import registry
from skilld.base.codec import Mark
from skilld.base.files import stamp_of
from skilld.base.homes import StateFolder
from skilld.base.problems import Problem
from skilld.base.statefile import StateFile
from skilld.checks.discovery.comparison import STILL_LOADED, withheld_source
from skilld.checks.discovery.expectation import AgentSwitches, expected_skills
from skilld.checks.discovery.targets import ProbeTarget, digest_of
from skilld.config.check_results import ResultStore
from skilld.links.survey import Survey


class MissedSkill(NamedTuple):
    """A skill that the agent did not load."""

    digest: str  # of the SKILL.md that was probed
    reason: str


class Proof(NamedTuple):
    """What one agent loaded at its last probe. Each mapping is by a source's path."""

    program: str
    seen: Mapping[str, str]  # the digest of the SKILL.md that was probed
    missing: Mapping[str, Annotated[MissedSkill, Mark.ROW]]
    premises: Mapping[str, str] = {}  # for each failure, a hash of what could have caused it


Proofs = Mapping[str, Proof]  # by `ProbeTarget.key`


def proofs_file(folder: StateFolder) -> StateFile[Proofs]:
    return folder.state_file("proofs.json", Proofs, {}, key="proofs")


NO_ANSWER = ""  # in place of a skill's path, for a probe that failed as a whole


def premises(survey: Survey, target: ProbeTarget, program: str, paths: Collection[str]) -> dict[str, str]:
    """Return the premise of each of these skills that the agent should still load, by its path.

    The premises are stored, so the values that are hashed, and their order, must not change.
    """
    wanted = expected_skills(survey, target)
    switches = AgentSwitches(survey, target)
    build = stamp_of(program)
    # The number of skills matters only while it is over the agent's cap.
    most = registry()[target.agent].quirks.most_skills
    count_over_cap = len(wanted) if most and len(wanted) + len(survey.found) > most else 0
    facts: dict[str, object] = {NO_ANSWER: build} if NO_ANSWER in paths else {}
    for each in wanted:
        source = each.source
        if source.path in paths:
            link = each.path, each.fault
            same_name = [found.path for found in survey.found_called(source.name)]
            content = digest_of(survey, source.path), sorted(each.traits())
            facts[source.path] = build, link, content, same_name, count_over_cap, switches.off(each)
    return {path: hashlib.sha256(ascii(fact).encode()).hexdigest()[:16] for path, fact in facts.items()}


def still_valid_failures(survey: Survey, target: ProbeTarget, proof: Proof | None) -> set[str]:
    """Return the paths of the missed skills, or NO_ANSWER, whose premise has not changed since the probe."""
    if proof is None:
        return set()
    valid = set()
    for path, premise in premises(survey, target, proof.program, {*proof.missing, NO_ANSWER}).items():
        # A proof that version 0.1.0 stored has no premises, so there only the digest decides.
        if proof.premises.get(path, premise) != premise:
            continue
        if path == NO_ANSWER or proof.missing[path].digest == (digest_of(survey, path) or ""):
            valid.add(path)
    return valid


def still_valid_problems(survey: Survey, results: ResultStore, target: ProbeTarget) -> list[Problem]:
    """Return the problems from the agent's last probe that are not out of date."""
    paths = still_valid_failures(survey, target, proofs_file(results.folder).load().get(target.key))
    sources = (each.source for each in expected_skills(survey, target))
    subjects = {f"{target.subject}/{source.name}" for source in sources if source.path in paths}
    if NO_ANSWER in paths:
        subjects.add(target.subject)

    def is_valid(problem: Problem) -> bool:
        if problem.code == STILL_LOADED:
            link = problem.subject.removeprefix(f"{target.subject}:")
            return withheld_source(link, survey, target) is not None
        return problem.subject in subjects

    return list(filter(is_valid, results.problems.of(target.key)))
