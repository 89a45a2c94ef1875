"""Runs discovery: asks the agents side by side, then records what they said."""

import os
import time
from collections.abc import Collection, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from skilld.agents import registry, title
from skilld.checks.discovery import Comparer, Comparison, Remark
from skilld.checks.probe import ProbeError, ask, find_program
from skilld.engine.dismissals import NOT_LOADED
from skilld.engine.inputs import Accept, load_inputs
from skilld.engine.news import report_problems
from skilld.engine.premises import NO_ANSWER, expected_of, premises, switches_of
from skilld.engine.proofs import Proof, digest_of, proofs_file
from skilld.engine.store import Store
from skilld.engine.survey import Survey, take_survey
from skilld.engine.verdicts import Result, Verdict, overall
from skilld.engine.witnesses import Witness, links_premise, witnesses
from skilld.events import Event
from skilld.parallel import results_of
from skilld.paths import tilde
from skilld.policy import Dismissal
from skilld.problems import Problem, error


class Testimony(NamedTuple):
    witness: Witness
    status: Result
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


def discover(survey: Survey, store: Store, agents: Collection[str] | None = None) -> list[Testimony]:
    """Takes no lock while it asks."""
    called = [each for each in witnesses(survey.inputs) if agents is None or each.agent in agents]
    heard = results_of([partial(_hear, witness, survey) for witness in called])
    # A skill that changed while the agents were reading proves nothing either way.
    after = take_survey(load_inputs(store, Accept.LAST_GOOD, survey.inputs.binding), store)
    testimonies = [
        _judge(testimony, comparer, survey, after) if comparer else testimony for testimony, comparer in heard
    ]
    _record(testimonies, survey, store)
    return testimonies


def _hear(witness: Witness, survey: Survey) -> tuple[Testimony, Comparer | None]:
    agent, inputs = registry()[witness.agent], survey.inputs
    if agent.probe is None or (witness.cwd and agent.name != "claude"):
        return Testimony(witness, Result.SKIPPED, "skilld has no probe for it"), None
    program = find_program(agent)
    if program is None:
        return Testimony(witness, Result.SKIPPED, f"`{agent.probe.program}` is not on the PATH"), None
    how = (agent, program, inputs.environment, inputs.places.cache, inputs.config.discovery.timeout)
    try:
        if witness.cwd and not os.path.isdir(witness.cwd):
            raise ProbeError(f"its `cwd`, {tilde(witness.cwd)}, is not a folder")
        answer = ask(*how, cwd=witness.cwd or None)
        own = {skill.name for skill in ask(*how, cwd="").skills} if agent.probe.mixes_in_its_own else set()
    except ProbeError as failure:
        return Testimony(witness, Result.FAILED, str(failure), program), None
    testimony = Testimony(witness, Result.OK, program=program, version=answer.version)
    return testimony, Comparer(agent, answer, own, witness.cwd or None)


def _judge(testimony: Testimony, comparer: Comparer, before: Survey, after: Survey) -> Testimony:
    witness = testimony.witness
    comparison = comparer.compare(expected_of(before, witness), switches_of(before, witness))
    faults = [{(e.source.path, e.fault) for e in expected_of(survey, witness)} for survey in (before, after)]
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
        Remark(source.name, "its root cannot be read just now", path=source.path)
        for source in before.holds.sources
    )
    comparison = comparison._replace(missing=missing, unproven=(*comparison.unproven, *changed, *held))
    failed = any(not miss.dismissed for miss in missing)
    return testimony._replace(status=Result.FAILED if failed else Result.OK, comparison=comparison)


def _record(testimonies: Sequence[Testimony], survey: Survey, store: Store) -> None:
    file = proofs_file(store)
    with store.lock():
        current = {witness.key for witness in witnesses(survey.inputs)}
        verdicts, proofs = dict(store.verdicts.load()), dict(file.load())
        for key in [
            key for key, each in verdicts.items() if each.check == "discovery" and key not in current
        ]:
            del verdicts[key]
            proofs.pop(key, None)
            report_problems(store, key, ())
        for testimony in testimonies:
            witness, last = testimony.witness, proofs.get(testimony.witness.key)
            # This process may only have a shorter PATH than the one that last asked.
            if testimony.status is Result.SKIPPED and last and os.path.exists(last.program):
                continue
            at, summary = time.time(), testimony.summary
            verdicts[witness.key] = Verdict(
                "discovery",
                witness.agent,
                witness.target,
                testimony.status,
                at,
                summary,
                premise=links_premise(survey, witness) if testimony.comparison else "",
            )
            report_problems(store, witness.key, _problems(testimony, last))
            proofs[witness.key] = _proof(testimony, survey, last)
        file.save(proofs)
        store.verdicts.save(verdicts)
        status = overall(testimony.status for testimony in testimonies)
        agents = [testimony.witness.agent for testimony in testimonies]
        level = "error" if status is Result.FAILED else "info"
        store.log.append(
            [Event("check.finished", {"check": "discovery", "status": status, "agents": agents}, level)]
        )


def _proof(testimony: Testimony, survey: Survey, last: Proof | None) -> Proof:
    failed = {miss.path for miss in testimony.comparison.missing} if testimony.comparison else {NO_ANSWER}
    depended_on = premises(survey, testimony.witness, testimony.program, failed) if failed else {}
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


def _problems(testimony: Testimony, last: Proof | None) -> Iterator[Problem]:
    witness = testimony.witness
    who = title(witness.agent) + (f", started in {tilde(witness.cwd)}," if witness.cwd else "")
    subject = witness.subject
    if testimony.comparison:
        for miss in testimony.comparison.missing:
            message = f"{who} does not load {miss.name}: {miss.reason}."
            drift = bool(last and miss.path in last.seen)
            problem = error(NOT_LOADED, f"{subject}/{miss.name}", message, miss.remedy, drift=drift)
            yield problem._replace(dismissed=miss.dismissed)
    elif testimony.status is Result.FAILED:
        remedy = f"Check that it starts, then:  skilld check discovery --agent {witness.agent}"
        yield error("probe-failed", subject, f"{who} could not be asked: {testimony.reason}.", remedy)
