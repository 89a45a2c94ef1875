"""Measures the agents side by side, and stores what each of their models got."""

import os
import time
from collections.abc import Collection, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from skilld.agents import registry
from skilld.agents.context import read_choices
from skilld.checks.context.advice import advice_for
from skilld.checks.context.capturing import capture
from skilld.checks.context.comparison import ListComparer
from skilld.checks.context.results import Measurement, SkillShown, as_of_now, measurements_file, premise
from skilld.checks.discovery.premises import expected_skills, switches_of
from skilld.checks.discovery.probe import NoPrivateNetworkError, ProbeError, find_program
from skilld.checks.discovery.targets import ProbeTarget, found_for
from skilld.checks.excerpts import mask_for
from skilld.checks.model import Request
from skilld.checks.results import CheckResult, CheckStatus, overall
from skilld.reconcile.survey import Survey
from skilld.system.parallel import in_parallel
from skilld.text import estimate_tokens


class Outcome(NamedTuple):
    """What came of one agent."""

    agent: str
    measurement: Measurement | None = None
    skipped_as: str = ""  # why there is no measurement
    found: Mapping[str, SkillShown] = {}  # the skills that are not the library's, by their path

    @property
    def status(self) -> CheckStatus:
        return self.measurement.status if self.measurement else CheckStatus.SKIPPED


def measure(request: Request, agents: Collection[str] | None) -> list[Outcome]:
    """Measure these agents, or all that are served. It holds no lock while they run."""
    before = request.survey()
    names = [agent for agent in request.inputs.agents if agents is None or agent in agents]
    # Starting an agent keeps a processor busy, and more at once would only bring each nearer its timeout.
    with in_parallel([partial(_measure, name, before) for name in names], os.cpu_count() or 1) as futures:
        pass
    after = request.survey_again()
    outcomes = [_as_of_now(future.result(), after) for future in futures]
    _record(outcomes, request)
    return outcomes


def _measure(name: str, survey: Survey) -> Outcome:
    agent, recipe, target = registry()[name], registry()[name].recipe(), ProbeTarget(name)
    if recipe is None or agent.probe is None:
        return Outcome(name, skipped_as="skilld cannot measure it")
    program = find_program(agent)
    if program is None:
        return Outcome(name, skipped_as=f"`{agent.probe.program}` is not on the PATH")
    measurement = Measurement(at=time.time(), program=program, premise=premise(survey, name, program))
    try:
        captured = capture(agent, recipe, program, survey.inputs)
    except NoPrivateNetworkError as refusal:
        return Outcome(name, skipped_as=str(refusal))
    except ProbeError as failure:
        return Outcome(name, measurement._replace(failure=mask_for(survey.inputs.config)(str(failure))))
    wanted = expected_skills(survey, target)
    choices = read_choices(recipe.carried, survey.inputs.agents[name].home)
    comparer = ListComparer(agent, recipe, captured.skills, choices, switches_of(survey, target))
    skills = {expected.source.path: comparer.of_library_skill(expected) for expected in wanted}
    if not captured.skills.text and not all(skill.reason for skill in skills.values()):
        return Outcome(
            name, measurement._replace(failure="its request has no list of skills that skilld can read")
        )
    sources = [expected.source for expected in wanted]
    measurement = measurement._replace(
        skills=skills,
        model=captured.model,
        characters=len(captured.skills.text),
        tokens=estimate_tokens(captured.skills.text),
        advice=tuple(advice_for(name, recipe, choices, captured.skills, skills.values(), sources)),
    )
    return Outcome(
        name,
        measurement,
        found={each.path: comparer.of_found_skill(each) for each in found_for(survey, target)},
    )


def _as_of_now(outcome: Outcome, survey: Survey) -> Outcome:
    if outcome.measurement is None:
        return outcome
    if outcome.agent not in survey.inputs.agents:
        return Outcome(outcome.agent, skipped_as="it was taken out of the config meanwhile")
    return outcome._replace(measurement=as_of_now(outcome.measurement, outcome.agent, survey))


def _record(outcomes: Sequence[Outcome], request: Request) -> None:
    """Store the new measurements. An agent that was skipped keeps its last one, while it is served."""
    store, served = request.results, request.inputs.agents
    new = {each.agent: each.measurement for each in outcomes if each.measurement}
    file = measurements_file(store.folder)
    with store.folder.lock():
        file.save({agent: each for agent, each in {**file.load(), **new}.items() if agent in served})
        obsolete = [
            key
            for key, each in store.load().items()
            if each.check == request.check and each.agent not in served
        ]
        results = [
            (CheckResult(request.check, each.status, each.at, each.summary, agent), each.problems)
            for agent, each in new.items()
        ]
        store.save(results, forget=obsolete)
        store.log_run(request.check, overall(each.status for each in outcomes), agents=list(new))
