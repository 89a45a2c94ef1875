"""Asks the agents side by side which skills they load, records the answers, and describes them."""

import os
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from skilld.agents import registry, title
from skilld.base.lines import Group, Item, Style, single_line
from skilld.base.parallel import results_of
from skilld.base.paths import tilde
from skilld.base.problems import Problem, Remedy, RemedyStep, error
from skilld.base.requests import RunCheck
from skilld.checks.discovery.comparison import STILL_LOADED, Comparison, SkillRemark
from skilld.checks.discovery.probe import NotStartedError, ProbeError, as_installed, ask, program_of
from skilld.checks.discovery.proofs import NO_ANSWER, MissedSkill, Proof, premises, proofs_file
from skilld.checks.discovery.targets import NAME, ProbeTarget, digest_of, links_premise, probe_targets
from skilld.checks.excerpts import mask_for
from skilld.checks.model import CheckRun
from skilld.checks.running import check_run_for
from skilld.config.check_results import CheckResult, CheckStatus, overall
from skilld.links.store import Store
from skilld.links.survey import Inputs, Survey
from skilld.skills.dismissals import NOT_LOADED


class ProbeResult(NamedTuple):
    """The outcome of asking one agent."""

    target: ProbeTarget
    reason: str = ""  # why it was skipped, or gave no answer
    is_skipped: bool = False
    program: str = ""
    version: str | None = None
    comparison: Comparison | None = None  # None without an answer

    @property
    def status(self) -> CheckStatus:
        if self.comparison is None:
            return CheckStatus.SKIPPED if self.is_skipped else CheckStatus.FAILED
        is_ok = all(miss.dismissed for miss in self.comparison.missing) and not self.comparison.still_loaded
        return CheckStatus.OK if is_ok else CheckStatus.FAILED

    def remarks(self, kind: str) -> list[SkillRemark]:
        """Return one of the comparison's lists by its name, or nothing without an answer."""
        return getattr(self.comparison, kind, [])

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
    results = results_of([partial(_probe, target, request.inputs) for target in targets])
    after = request.survey_again()
    for result in results:
        if result.comparison:
            result.comparison.fill(before, after)
    _record(results, before, request)
    return results


def _probe(target: ProbeTarget, inputs: Inputs) -> ProbeResult:
    """Run one agent. The comparison in its result is not filled yet."""
    agent, mask, result = registry()[target.agent], mask_for(inputs.config), ProbeResult(target)
    try:
        if agent.probe is None or (target.cwd and not agent.probe.lists_project_skills):
            raise NotStartedError("skilld has no way to ask it")
        program = as_installed(program_of(agent, inputs))
        result = result._replace(program=program.path)
        if target.cwd and not os.path.isdir(target.cwd):
            raise ProbeError(f"its `cwd`, {tilde(target.cwd)}, is not a folder")
        answer = ask(program, cwd=target.cwd or None)
        built_in: set[str] = set()
        if agent.probe.lists_built_in_skills:  # a second run, with no skills, shows which names are its own
            built_in = {skill.name for skill in ask(program, cwd="").skills}
    except NotStartedError as cause:
        return result._replace(reason=str(cause), is_skipped=True)
    except ProbeError as failure:
        return result._replace(reason=mask(str(failure)))
    # An agent may quote the line of a skill that it stumbled over.
    answer = answer._replace(complaints={path: mask(words) for path, words in answer.complaints.items()})
    return result._replace(
        version=answer.version, comparison=Comparison(program.agent, answer, built_in, target)
    )


def _record(results: Sequence[ProbeResult], survey: Survey, request: CheckRun) -> None:
    """Store the results and the proofs, and forget the agents that are no longer served."""
    store, served = request.results, {target.key for target in probe_targets(survey.inputs)}
    file = proofs_file(store.folder)
    with store.folder.lock():
        proofs = {key: proof for key, proof in file.load().items() if key in served}
        to_store = []
        for result in results:
            last = proofs.get(result.target.key)
            # Keep the last result if the program is still there: this process may just have a shorter PATH.
            if not result.program and last and os.path.exists(last.program):
                continue
            to_store.append((_short_result(result, survey), list(_problems(result, last))))
            proofs[result.target.key] = _proof(result, survey, last)
        file.save(proofs)
        request.save(to_store, served)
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
        again = RunCheck("discovery", target.agent)
        remedy = Remedy(RemedyStep("Check that it starts, then", again, button="Run the discovery check"))
        yield error("probe-failed", target.subject, f"{who} could not be asked: {result.reason}.", remedy)


def ask_agents(store: Store, inputs: Inputs, agents: list[str] | None = None) -> list[ProbeResult]:
    """Run discovery for these agents, or for all that are served."""
    return discover(check_run_for(NAME, store, inputs), agents)


_STYLES = {CheckStatus.OK: Style.GOOD, CheckStatus.FAILED: Style.BAD, CheckStatus.SKIPPED: Style.DIM}
# The label for each list of a Comparison: those that fail the check, and those that do not.
_FAILING = {"missing": "missing", "still_loaded": "still loaded"}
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
                kind: [{**each._asdict(), "remedy": str(each.remedy)} for each in result.remarks(kind)]
                for kind in (*_FAILING, *_HARMLESS)
            },
        }
        for result in results
    ]


def result_groups(
    results: Sequence[ProbeResult],
    only_misses: bool = False,
    is_said: Callable[[str, str], object] = lambda _agent, _name: False,
) -> list[Group]:
    """Return a line for each agent, followed by its missing skills and any other remarks.

    `is_said` tells whether the user has just been told why an agent lacks a skill.
    """
    groups = []
    for result in results:
        groups.append(_heading(result, in_words=only_misses))
        for kind, words in _FAILING.items():
            items = [
                Item((("  ", (words, Style.BAD), f" {each.name}: {each.reason}"), ("    ", str(each.remedy))))
                for each in result.remarks(kind)
                if not (each.dismissed or is_said(result.target.agent, each.name))
            ]
            groups.append(Group(items))
        if not only_misses:
            for kind, words in _HARMLESS.items():
                lines = (f"  {words} {each.name}: {each.reason}" for each in result.remarks(kind))
                groups.append(Group([Item(((line,),)) for line in lines]))
    return groups


def _heading(result: ProbeResult, in_words: bool) -> Group:
    target, dismissed = result.target, sum(miss.dismissed for miss in result.remarks("missing"))
    summary = result.summary if result.comparison else f"{result.status}, as {result.reason}"
    return single_line(
        f"{title(target.agent).removesuffix(' Code').removesuffix(' CLI')} discovery: ",
        (summary, _STYLES[result.status]),
        " skills are loaded" if in_words and result.comparison else "",
        f" (started in {tilde(target.cwd)})" if target.cwd else "",
        f", {dismissed:,} dismissed" if dismissed else "",
    )
