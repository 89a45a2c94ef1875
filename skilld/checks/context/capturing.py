"""Starts one agent in a scratch home against the stand-in model, and captures the list that it sends."""

import json
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import tomli_w

from skilld.agents.context import ANY_MODEL, Recipe, Setting, SkillList, merged, read_choices
from skilld.agents.model import Agent
from skilld.checks.discovery.probe import (
    NoPrivateNetworkError,
    ProbeError,
    cache_for,
    run_program,
    stated_version,
)
from skilld.checks.discovery.scratch_home import scratch_home
from skilld.checks.discovery.stand_in_model import ModelRequest, stand_in_model
from skilld.problems import reason
from skilld.reconcile.survey import Inputs
from skilld.system import processes
from skilld.system.private_network import loopback_network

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
