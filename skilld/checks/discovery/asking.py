"""Runs discovery: asks the agents side by side, then records what they said."""

import os
import time
from collections.abc import Collection, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from skilld.agents import registry, title
from skilld.catalog.dismissals import NOT_LOADED
from skilld.checks.discovery.comparison import Comparer, Comparison, SkillRemark
from skilld.checks.discovery.premises import NO_ANSWER, expected_of, premises, switches_of
from skilld.checks.discovery.probe import ProbeError, ask, find_program
from skilld.checks.discovery.proofs import Proof, digest_of, proofs_file
from skilld.checks.discovery.targets import ProbeTarget, links_premise, probe_targets
from skilld.checks.results import CheckResult, CheckStatus, overall
from skilld.config.policy import Dismissal
from skilld.engine.inputs import Accept, load_inputs
from skilld.engine.pass_events import report_problems
from skilld.engine.store import Store
from skilld.engine.survey import Survey, take_survey
from skilld.events import Event
from skilld.problems import Problem, error
from skilld.system.parallel import results_of
from skilld.system.paths import tilde


class ProbeResult(NamedTuple):
    probe_target: ProbeTarget
    status: CheckStatus
    reason: str = ""  # why it was skipped, or gave no answer
    program: str = ""
    version: str | None = None
    comparison: Comparison | None = None

    @property
    def seen(self) -> int | None:
        return len(self.comparison.seen) if self.comparison else None

    @property
    def expected(self) -> int | None:
        return len(self.comparison.seen) + len(self.comparison.missing) if self.comparison else None

    @property
    def summary(self) -> str:
        return f"{self.seen}/{self.expected}" if self.comparison else self.reason


def discover(survey: Survey, store: Store, agents: Collection[str] | None = None) -> list[ProbeResult]:
    """Takes no lock while it asks."""
    called = [each for each in probe_targets(survey.inputs) if agents is None or each.agent in agents]
    heard = results_of([partial(_hear, probe_target, survey) for probe_target in called])
    # A skill that changed while the agents were reading proves nothing either way.
    after = take_survey(load_inputs(store, Accept.LAST_GOOD, survey.inputs.binding), store)
    testimonies = [
        _judge(testimony, comparer, survey, after) if comparer else testimony for testimony, comparer in heard
    ]
    _record(testimonies, survey, store)
    return testimonies


def _hear(probe_target: ProbeTarget, survey: Survey) -> tuple[ProbeResult, Comparer | None]:
    agent, inputs = registry()[probe_target.agent], survey.inputs
    if agent.probe is None or (probe_target.cwd and agent.name != "claude"):
        return ProbeResult(probe_target, CheckStatus.SKIPPED, "skilld has no probe for it"), None
    program = find_program(agent)
    if program is None:
        return ProbeResult(
            probe_target, CheckStatus.SKIPPED, f"`{agent.probe.program}` is not on the PATH"
        ), None
    how = (agent, program, inputs.environment, inputs.places.cache, inputs.config.discovery.timeout)
    try:
        if probe_target.cwd and not os.path.isdir(probe_target.cwd):
            raise ProbeError(f"its `cwd`, {tilde(probe_target.cwd)}, is not a folder")
        answer = ask(*how, cwd=probe_target.cwd or None)
        own = {skill.name for skill in ask(*how, cwd="").skills} if agent.probe.mixes_in_its_own else set()
    except ProbeError as failure:
        return ProbeResult(probe_target, CheckStatus.FAILED, str(failure), program), None
    testimony = ProbeResult(probe_target, CheckStatus.OK, program=program, version=answer.version)
    return testimony, Comparer(agent, answer, own, probe_target.cwd or None)


def _judge(testimony: ProbeResult, comparer: Comparer, before: Survey, after: Survey) -> ProbeResult:
    probe_target = testimony.probe_target
    comparison = comparer.compare(expected_of(before, probe_target), switches_of(before, probe_target))
    faults = [
        {(e.source.path, e.fault) for e in expected_of(survey, probe_target)} for survey in (before, after)
    ]
    steady = {path for path, _ in faults[0] & faults[1] if digest_of(before, path) == digest_of(after, path)}
    missing = tuple(
        miss._replace(dismissed=Dismissal(NOT_LOADED, miss.name.casefold()) in before.inputs.policy.dismissed)
        for miss in comparison.missing
        if miss.path in steady
    )
    changed = (
        miss._replace(reason="it changed meanwhile", remedy="")
        for miss in comparison.missing
        if miss.path not in steady
    )
    held = (
        SkillRemark(source.name, "its root cannot be read just now", path=source.path)
        for source in before.holds.sources
    )
    comparison = comparison._replace(missing=missing, unproven=(*comparison.unproven, *changed, *held))
    failed = any(not miss.dismissed for miss in missing)
    return testimony._replace(status=CheckStatus.FAILED if failed else CheckStatus.OK, comparison=comparison)


def _record(testimonies: Sequence[ProbeResult], survey: Survey, store: Store) -> None:
    file = proofs_file(store)
    with store.lock():
        current = {probe_target.key for probe_target in probe_targets(survey.inputs)}
        verdicts, proofs = dict(store.verdicts.load()), dict(file.load())
        for key in [
            key for key, each in verdicts.items() if each.check == "discovery" and key not in current
        ]:
            del verdicts[key]
            proofs.pop(key, None)
            report_problems(store, key, ())
        for testimony in testimonies:
            probe_target, last = testimony.probe_target, proofs.get(testimony.probe_target.key)
            # This process may only have a shorter PATH than the one that last asked.
            if testimony.status is CheckStatus.SKIPPED and last and os.path.exists(last.program):
                continue
            at, summary = time.time(), testimony.summary
            verdicts[probe_target.key] = CheckResult(
                "discovery",
                probe_target.agent,
                probe_target.target,
                testimony.status,
                at,
                summary,
                premise=links_premise(survey, probe_target) if testimony.comparison else "",
            )
            report_problems(store, probe_target.key, _problems(testimony, last))
            proofs[probe_target.key] = _proof(testimony, survey, last)
        file.save(proofs)
        store.verdicts.save(verdicts)
        status = overall(testimony.status for testimony in testimonies)
        agents = [testimony.probe_target.agent for testimony in testimonies]
        level = "error" if status is CheckStatus.FAILED else "info"
        store.log.append(
            [Event("check.finished", {"check": "discovery", "status": status, "agents": agents}, level)]
        )


def _proof(testimony: ProbeResult, survey: Survey, last: Proof | None) -> Proof:
    failed = {miss.path for miss in testimony.comparison.missing} if testimony.comparison else {NO_ANSWER}
    depended_on = premises(survey, testimony.probe_target, testimony.program, failed) if failed else {}
    if testimony.comparison is None:
        # No longer proof of anything, but still the baseline for drift.
        return Proof(testimony.program, dict.fromkeys(last.seen if last else (), ""), {}, depended_on)
    return Proof(
        testimony.program,
        {each.source.path: digest_of(survey, each.source.path) or "" for each in testimony.comparison.seen},
        {
            miss.path: (digest_of(survey, miss.path) or "", miss.reason)
            for miss in testimony.comparison.missing
        },
        depended_on,
    )


def _problems(testimony: ProbeResult, last: Proof | None) -> Iterator[Problem]:
    probe_target = testimony.probe_target
    who = title(probe_target.agent) + (f", started in {tilde(probe_target.cwd)}," if probe_target.cwd else "")
    subject = probe_target.subject
    if testimony.comparison:
        for miss in testimony.comparison.missing:
            message = f"{who} does not load {miss.name}: {miss.reason}."
            drift = bool(last and miss.path in last.seen)
            problem = error(NOT_LOADED, f"{subject}/{miss.name}", message, miss.remedy, drift=drift)
            yield problem._replace(dismissed=miss.dismissed)
    elif testimony.status is CheckStatus.FAILED:
        remedy = f"Check that it starts, then:  skilld check discovery --agent {probe_target.agent}"
        yield error("probe-failed", subject, f"{who} could not be asked: {testimony.reason}.", remedy)
