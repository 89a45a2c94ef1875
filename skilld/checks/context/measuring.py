"""Starts each agent in a scratch home against a stand-in model, and stores the list that it sends."""

import json
import os
import re
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple

import tomli_w

from skilld.agents import registry
from skilld.agents.context import ANY_MODEL, Recipe, Setting, SkillList, merged, read_choices
from skilld.agents.model import Agent
from skilld.base import processes
from skilld.base.parallel import in_parallel
from skilld.base.private_network import loopback_network
from skilld.base.problems import reason
from skilld.base.text import estimate_tokens
from skilld.checks.context.comparison import ListComparer, advice_for
from skilld.checks.context.results import Measurement, SkillShown, as_of_now, measurements_file, premise
from skilld.checks.discovery.probe import (
    NoPrivateNetworkError,
    ProbeError,
    cache_for,
    find_program,
    run_program,
    stated_version,
)
from skilld.checks.discovery.proofs import expected_skills, switches_of
from skilld.checks.discovery.scratch_home import ModelRequest, scratch_home, stand_in_model
from skilld.checks.discovery.targets import ProbeTarget, found_for
from skilld.checks.excerpts import mask_for
from skilld.checks.model import CheckRun
from skilld.config.check_results import CheckResult, CheckStatus, overall
from skilld.links.survey import Inputs, Survey

PROMPT = "Which skills do you have?"
_SLOWER_THAN_A_PROBE = 3  # OpenClaw takes over half a minute to send its first request


class Capture(NamedTuple):
    skills: SkillList
    model: str | None  # None if neither the user nor the agent has chosen one


def capture(agent: Agent, recipe: Recipe, program: str, inputs: Inputs) -> Capture:
    """Run the agent until it has sent the prompt to its model. Raise ProbeError if it does not."""
    try:
        requests = _requests_with_prompt(agent, recipe, program, inputs)
    except OSError as failure:
        raise ProbeError(f"it could not be started: {reason(failure)}") from failure
    if not requests:
        raise ProbeError("it ended, and sent nothing to its model")
    # An agent with no skill to offer sends no list at all. Gemini first asks a small model which one to use.
    return _first_list(requests, recipe) or Capture(SkillList((), ""), _model_of(requests[-1]))


def _requests_with_prompt(agent: Agent, recipe: Recipe, program: str, inputs: Inputs) -> list[ModelRequest]:
    real, cache = inputs.environment, inputs.places.cache
    timeout = _SLOWER_THAN_A_PROBE * inputs.config.discovery.timeout
    choices = read_choices(recipe.carried, agent.folders(real).home, with_usage=True)
    version = stated_version(agent, program, real, cache, timeout) if agent.successor else None
    with (
        scratch_home(agent, real, with_skills=True) as scratch,
        loopback_network() as network,
        stand_in_model(network) as model,
    ):
        own_cache = cache_for(program, f"{cache}/{agent.name}")
        start = recipe.start(Setting(model.url, PROMPT, own_cache, choices, version or ""))
        if start.tries_other_addresses and not network.is_private:
            raise NoPrivateNetworkError
        for name, settings in merged(choices.files, start.files).items():
            _write_settings(os.path.normpath(f"{scratch.own_folder}/{name}"), settings)
        try:
            run_program(
                [*network.prefix, program, *start.arguments],
                {**scratch.variables, **choices.variables, **start.variables},
                f"{scratch.top}/cwd",
                timeout,
                done=lambda: _first_list(model.requests, recipe) is not None,
            )
        except ProbeError:
            if not _with_prompt(model.requests):  # otherwise it failed because the model refused
                raise
        finally:
            processes.end_those_in_home(scratch.home)
    return _with_prompt(model.requests)


def _write_settings(path: str, settings: Mapping[str, object]) -> None:
    with open(path, "w", encoding="utf-8", errors="replace") as file:
        file.write(tomli_w.dumps(settings) if path.endswith(".toml") else json.dumps(settings))


def _with_prompt(requests: Sequence[ModelRequest]) -> list[ModelRequest]:
    return [request for request in requests if any(PROMPT in text for text in _texts(request.body))]


def _first_list(requests: Sequence[ModelRequest], recipe: Recipe) -> Capture | None:
    """Return the list in the first request that has one. An agent may send others first, as for a title."""
    for request in _with_prompt(requests):
        for text in _texts(request.body):
            if skills := recipe.read(text):
                return Capture(skills, _model_of(request))
    return None


def _texts(value: object) -> Iterator[str]:
    """Yield every string in a JSON value."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _texts(part)


def _model_of(request: ModelRequest) -> str | None:
    in_path = re.search(r"/models/([^/:]+)", request.path)  # Gemini names it there
    model = in_path[1] if in_path else request.body.get("model")
    return model if isinstance(model, str) and model != ANY_MODEL else None


class Outcome(NamedTuple):
    """What came of one agent."""

    agent: str
    measurement: Measurement | None = None
    skipped_as: str = ""  # why there is no measurement
    found: Mapping[str, SkillShown] = {}  # the skills that are not the library's, by their path

    @property
    def status(self) -> CheckStatus:
        return self.measurement.status if self.measurement else CheckStatus.SKIPPED


def measure(request: CheckRun, agents: Collection[str] | None) -> list[Outcome]:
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


def _record(outcomes: Sequence[Outcome], request: CheckRun) -> None:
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
