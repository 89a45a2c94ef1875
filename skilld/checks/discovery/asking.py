"""Asks the agents side by side which skills they load, records the answers, and describes them."""

import os
import time
from collections.abc import Collection, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from skilld.agents import registry, title
from skilld.base.lines import Group, Item, Style, single_line
from skilld.base.parallel import results_of
from skilld.base.paths import tilde
from skilld.base.problems import Problem, Remedy, RemedyStep, error
from skilld.base.requests import RunCheck
from skilld.checks.discovery.comparison import (
    STILL_LOADED,
    Comparer,
    Comparison,
    SkillRemark,
    with_hidden_links,
)
from skilld.checks.discovery.probe import NoPrivateNetworkError, ProbeError, as_installed, ask, find_program
from skilld.checks.discovery.proofs import (
    NO_ANSWER,
    MissedSkill,
    Proof,
    digest_of,
    expected_skills,
    premises,
    proofs_file,
    switches_of,
)
from skilld.checks.discovery.targets import NAME, ProbeTarget, links_premise, probe_targets
from skilld.checks.excerpts import mask_for
from skilld.checks.model import CheckRun
from skilld.checks.running import check_run_for
from skilld.config.check_results import CheckResult, CheckStatus, ResultStore, overall
from skilld.config.policy import Dismissal
from skilld.links.store import Store
from skilld.links.survey import Inputs, Survey
from skilld.skills.dismissals import NOT_LOADED


class ProbeResult(NamedTuple):
    """The outcome of asking one agent."""

    target: ProbeTarget
    status: CheckStatus
    reason: str = ""  # why it was skipped, or gave no answer
    program: str = ""
    version: str | None = None
    comparison: Comparison | None = None  # None without an answer

    @property
    def seen(self) -> int | None:
        return len(self.comparison.seen) if self.comparison else None

    @property
    def expected(self) -> int | None:
        return len(self.comparison.seen) + len(self.comparison.missing) if self.comparison else None

    @property
    def summary(self) -> str:
        return f"{self.seen}/{self.expected}" if self.comparison else self.reason


def discover(request: CheckRun, agents: Collection[str] | None = None) -> list[ProbeResult]:
    """Probe these agents, or all that are served. It holds no lock while they run."""
    before = request.survey()
    targets = [each for each in probe_targets(request.inputs) if agents is None or each.agent in agents]
    answers = results_of([partial(_probe, target, request.inputs) for target in targets])
    after = request.survey_again()
    results = [
        _compare(result, comparer, before, after) if comparer else result for result, comparer in answers
    ]
    _record(results, before, request.results)
    return results


def _probe(target: ProbeTarget, inputs: Inputs) -> tuple[ProbeResult, Comparer | None]:
    """Run one agent. If it answers, also return what compares that answer with the links."""
    agent = registry()[target.agent]
    if agent.probe is None or (target.cwd and not agent.probe.lists_project_skills):
        return ProbeResult(target, CheckStatus.SKIPPED, reason="skilld has no probe for it"), None
    program = find_program(agent)
    if program is None:
        reason = f"`{agent.probe.program}` is not on the PATH"
        return ProbeResult(target, CheckStatus.SKIPPED, reason=reason), None
    how = (program, inputs.environment, inputs.places.cache, inputs.config.discovery.timeout)
    lists_built_in_skills = agent.probe.lists_built_in_skills
    agent = as_installed(agent, *how)
    ask_in, mask = partial(ask, agent, *how), mask_for(inputs.config)
    try:
        if target.cwd and not os.path.isdir(target.cwd):
            raise ProbeError(f"its `cwd`, {tilde(target.cwd)}, is not a folder")
        answer = ask_in(cwd=target.cwd or None)
        built_in: set[str] = set()
        if lists_built_in_skills:  # a second run, with no skills, shows which names are its own
            built_in = {skill.name for skill in ask_in(cwd="").skills}
    except NoPrivateNetworkError as refusal:
        return ProbeResult(target, CheckStatus.SKIPPED, reason=str(refusal), program=program), None
    except ProbeError as failure:
        return ProbeResult(target, CheckStatus.FAILED, reason=mask(str(failure)), program=program), None
    # An agent may quote the line of a skill that it stumbled over.
    answer = answer._replace(complaints={path: mask(words) for path, words in answer.complaints.items()})
    result = ProbeResult(target, CheckStatus.OK, program=program, version=answer.version)
    return result, Comparer(agent, answer, built_in, target.cwd or None)


def _compare(result: ProbeResult, comparer: Comparer, before: Survey, after: Survey) -> ProbeResult:
    """Add the comparison to a result. A skill that changed while the agent ran counts as not provable."""
    comparison = comparer.compare(expected_skills(before, result.target), switches_of(before, result.target))
    unchanged = _unchanged_skills(result.target, before, after)
    dismissed = before.inputs.policy.dismissed
    missing, unproven = [], list(comparison.unproven)
    for miss in comparison.missing:
        if miss.path in unchanged:
            missing.append(miss._replace(dismissed=Dismissal(NOT_LOADED, miss.name.casefold()) in dismissed))
        else:
            unproven.append(miss._replace(reason="it changed meanwhile", remedy=Remedy()))
    unproven += (
        SkillRemark(name=source.name, reason="its root cannot be read just now", path=source.path)
        for source in before.holds.sources
    )
    comparison = with_hidden_links(comparison, after, result.target)
    is_ok = all(miss.dismissed for miss in missing) and not comparison.still_loaded
    return result._replace(
        status=CheckStatus.OK if is_ok else CheckStatus.FAILED,
        comparison=comparison._replace(missing=tuple(missing), unproven=tuple(unproven)),
    )


def _unchanged_skills(target: ProbeTarget, before: Survey, after: Survey) -> set[str]:
    """Return the paths of the skills whose SKILL.md and link are the same in both surveys."""

    def states(survey: Survey) -> set[tuple[str, str | None, str | None]]:
        wanted = expected_skills(survey, target)
        return {(each.source.path, each.fault, digest_of(survey, each.source.path)) for each in wanted}

    return {path for path, _, _ in states(before) & states(after)}


def _record(results: Sequence[ProbeResult], survey: Survey, store: ResultStore) -> None:
    """Store the results and the proofs, and forget the agents that are no longer served."""
    file = proofs_file(store.folder)
    with store.folder.lock():
        current = {target.key for target in probe_targets(survey.inputs)}
        obsolete = [key for key, each in store.load().items() if each.check == NAME and key not in current]
        proofs = {key: proof for key, proof in file.load().items() if key not in obsolete}
        to_store = []
        for result in results:
            last = proofs.get(result.target.key)
            # Keep the last result if the program is still there: this process may just have a shorter PATH.
            if (
                result.status is CheckStatus.SKIPPED
                and not result.program
                and last
                and os.path.exists(last.program)
            ):
                continue
            to_store.append((_short_result(result, survey), list(_problems(result, last))))
            proofs[result.target.key] = _proof(result, survey, last)
        file.save(proofs)
        store.save(to_store, forget=obsolete)
        status = overall(result.status for result in results)
        store.log_run(NAME, status, agents=[result.target.agent for result in results])


def _short_result(result: ProbeResult, survey: Survey) -> CheckResult:
    """Return the few words about a probe that `status` shows."""
    return CheckResult(
        check=NAME,
        status=result.status,
        at=time.time(),
        summary=result.summary,
        agent=result.target.agent,
        target=result.target.target,
        premise=links_premise(survey, result.target) if result.comparison else "",
    )


def _proof(result: ProbeResult, survey: Survey, last: Proof | None) -> Proof:
    """Return what to store about each skill. `last` is what the probe before stored."""
    comparison = result.comparison
    if comparison is None:
        # What it saw before proves nothing now, but a later miss of one of those skills is still drift.
        seen = dict.fromkeys(last.seen, "") if last else {}
        premise = premises(survey, result.target, result.program, {NO_ANSWER})
        return Proof(program=result.program, seen=seen, missing={}, premises=premise)
    missing = {
        miss.path: MissedSkill(digest_of(survey, miss.path) or "", miss.reason) for miss in comparison.missing
    }
    return Proof(
        program=result.program,
        seen={each.source.path: digest_of(survey, each.source.path) or "" for each in comparison.seen},
        missing=missing,
        premises=premises(survey, result.target, result.program, missing) if missing else {},
    )


def _problems(result: ProbeResult, last: Proof | None) -> Iterator[Problem]:
    """Yield a problem for each missing skill, or one for a probe that failed as a whole."""
    target = result.target
    who = title(target.agent) + (f", started in {tilde(target.cwd)}," if target.cwd else "")
    if result.comparison:
        for miss in result.comparison.missing:
            message = f"{who} does not load {miss.name}: {miss.reason}."
            drift = bool(last and miss.path in last.seen)
            problem = error(NOT_LOADED, f"{target.subject}/{miss.name}", message, miss.remedy, drift=drift)
            yield problem._replace(dismissed=miss.dismissed)
        for each in result.comparison.still_loaded:
            message = f"{who} still loads {each.name}: {each.reason}."
            yield error(STILL_LOADED, f"{target.subject}:{each.path}", message, each.remedy)
    elif result.status is CheckStatus.FAILED:
        remedy = Remedy(
            RemedyStep(
                "Check that it starts, then",
                RunCheck("discovery", target.agent),
                button="Run the discovery check",
            )
        )
        yield error("probe-failed", target.subject, f"{who} could not be asked: {result.reason}.", remedy)


def ask_agents(store: Store, inputs: Inputs, agents: list[str] | None = None) -> list[ProbeResult]:
    """Run discovery for these agents, or for all that are served."""
    return discover(check_run_for(NAME, store, inputs), agents)


_STYLES = {CheckStatus.OK: Style.GOOD, CheckStatus.FAILED: Style.BAD, CheckStatus.SKIPPED: Style.DIM}
# The label for each field of a Comparison that does not fail the check.
_HARMLESS = {
    "switched_off": "switched off",
    "unproven": "not provable",
    "twice": "loaded twice",
    "unexpected": "not expected",
}


def results_json(results: Sequence[ProbeResult]) -> list[dict[str, object]]:
    return [
        {
            "agent": result.target.agent,
            "target": result.target.target or None,
            "status": result.status,
            "reason": result.reason or None,
            "version": result.version,
            "seen": result.seen,
            "expected": result.expected,
            **{
                kind: [
                    {**remark._asdict(), "remedy": str(remark.remedy)}
                    for remark in getattr(result.comparison, kind, ())
                ]
                for kind in ("missing", "still_loaded", *_HARMLESS)
            },
        }
        for result in results
    ]


def result_groups(results: Sequence[ProbeResult], only_misses: bool = False) -> list[Group]:
    """Return a line for each agent, followed by its missing skills and any other remarks."""
    groups = []
    for result in results:
        comparison = result.comparison or Comparison()
        misses = [miss for miss in comparison.missing if not miss.dismissed]
        groups.append(_heading(result, dismissed=len(comparison.missing) - len(misses)))
        label = "missing", Style.BAD
        items = [
            Item((("  ", label, f" {miss.name}: {miss.reason}"), ("    ", str(miss.remedy))))
            for miss in misses
        ]
        groups.append(Group(items))
        label = "still loaded", Style.BAD
        items = [
            Item((("  ", label, f" {each.name}: {each.reason}"), ("    ", str(each.remedy))))
            for each in comparison.still_loaded
        ]
        groups.append(Group(items))
        if not only_misses:
            for kind, words in _HARMLESS.items():
                lines = (f"  {words} {each.name}: {each.reason}" for each in getattr(comparison, kind))
                groups.append(Group([Item(((line,),)) for line in lines]))
    return groups


def _heading(result: ProbeResult, dismissed: int) -> Group:
    target = result.target
    summary = result.summary if result.comparison else f"{result.status}, as {result.reason}"
    return single_line(
        f"{title(target.agent).removesuffix(' Code').removesuffix(' CLI')} discovery: ",
        (summary, _STYLES[result.status]),
        f" (started in {tilde(target.cwd)})" if target.cwd else "",
        f", {dismissed:,} dismissed" if dismissed else "",
    )
